// All of retape, except the exchange with xtensor, whose headers are slow: see `retape/xtensor.h`.
#pragma once

#include "retape/autograd.h"
#include "retape/compile.h"
#include "retape/config.h"
#include "retape/creation.h"
#include "retape/data/idx.h"
#include "retape/gradcheck.h"
#include "retape/infer.h"
#include "retape/memory.h"
#include "retape/nn.h"
#include "retape/ops.h"
#include "retape/optim.h"
#include "retape/profile.h"
#include "retape/random.h"
#include "retape/tensor.h"
