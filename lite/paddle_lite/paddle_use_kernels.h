#pragma once

// Every kernel is linked without being named.
#include "paddle_lite_factory_helper.h"
