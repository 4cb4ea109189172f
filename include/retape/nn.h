// Modules, layers and losses.
#pragma once

#include "retape/nn/activations.h"
#include "retape/nn/attention.h"
#include "retape/nn/batch_norm.h"
#include "retape/nn/convolution.h"
#include "retape/nn/embedding.h"
#include "retape/nn/functional.h"
#include "retape/nn/init.h"
#include "retape/nn/layers.h"
#include "retape/nn/losses.h"
#include "retape/nn/module.h"
#include "retape/nn/normalization.h"
#include "retape/nn/padding.h"
#include "retape/nn/pooling.h"
#include "retape/nn/sequential.h"
