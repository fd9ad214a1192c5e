#pragma once

#include "../../src/precompiled/core.hpp"
#include "support/helpers.hpp"
