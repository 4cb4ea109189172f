// Modules, layers and losses.
#pragma once

#include "retape/nn/functional.h"
#include "retape/nn/init.h"
#include "retape/nn/layers.h"
#include "retape/nn/module.h"
#include "retape/nn/sequential.h"
