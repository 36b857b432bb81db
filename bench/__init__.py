"""Times nearwise beside its peers and checks the answers. Run `python -m bench --help`."""
