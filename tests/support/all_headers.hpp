// Whatever a test file includes, for a unity build to read before it opens that file's namespace.
#pragma once

#include "../compat/everything.hpp"
#include "../copy/helpers.hpp"
#include "../driver/control.hpp"
#include "reference.hpp"
#include "turns.hpp"

#include <glcuda/allocator.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ctime>
#include <deque>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <random>
#include <set>
#include <sstream>
#include <thread>
#include <vector_types.h>
