// The whole public interface.
#pragma once
#include "nearwise/errors.hpp"
#include "nearwise/index.hpp"
#include "nearwise/io.hpp"
#include "nearwise/matrix.hpp"
#include "nearwise/options.hpp"
