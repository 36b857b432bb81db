// The nearwise command. Turns exceptions into a message and an exit status.
#include <exception>
#include <new>
#include <string>

#include "arguments.hpp"
#include "commands.hpp"

int main(int count, char** words) {
  using namespace nearwise::cli;
  constexpr int kFailure = 1;
  constexpr int kWrongUsage = 2;
  try {
    run(parse_arguments(count, words));
    return 0;
  } catch (const UsageError& error) {
    tell(std::string(error.what()) + " (see nearwise --help)");
    return kWrongUsage;
  } catch (const std::bad_alloc&) {
    tell("out of memory");
  } catch (const std::exception& error) {
    tell(error.what());
  }
  return kFailure;
}
