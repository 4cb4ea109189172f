// Trains a small GPT on the bytes of a text file, and writes more text in its manner.
// Under mpirun, each rank draws batches of its own.
#include <retape/retape.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "arguments.h"

namespace rt = retape;
namespace nn = retape::nn;
using rt::Tensor;

namespace {

constexpr int64_t width = 128;
constexpr int64_t heads = 4;
constexpr int layers = 4;
constexpr int64_t context = 64;
constexpr int64_t batch_size = 12;

struct Block : nn::Module {
  nn::LayerNorm norm1{width};
  nn::LayerNorm norm2{width};
  nn::Linear qkv{width, 3 * width};
  nn::Linear out{width, width};
  nn::Sequential feed{nn::Linear(width, 4 * width), nn::GELU(), nn::Linear(4 * width, width)};

  void members(nn::Visitor& visit) override {
    visit("norm1", norm1);
    visit("norm2", norm2);
    visit("qkv", qkv);
    visit("out", out);
    visit("feed", feed);
  }

  Tensor operator()(Tensor x) const {
    std::vector<Tensor> parts = qkv(norm1(x)).split(width, 2);
    for (Tensor& part : parts) part = part.unflatten(2, {heads, -1}).transpose(1, 2);
    const Tensor mixed =
        nn::scaled_dot_product_attention(parts[0], parts[1], parts[2], {.is_causal = true});
    x = x + out(mixed.transpose(1, 2).flatten(2));
    return x + feed(norm2(x));
  }
};

struct GPT : nn::Module {
  nn::Embedding token;
  nn::Parameter position;
  nn::Sequential body;

  explicit GPT(int64_t vocabulary) : token(vocabulary, width) {
    nn::init::normal_(token.weight, 0, 0.02);
    position = nn::Parameter(rt::randn({context, width}) * 0.02);
    for (int layer = 0; layer < layers; ++layer) body.append(Block());
    body.append(nn::LayerNorm(width));
    body.append(nn::Linear(width, vocabulary));
  }

  void members(nn::Visitor& visit) override {
    visit("position", position);
    visit("token", token);
    visit("body", body);
  }

  Tensor operator()(const Tensor& tokens) const { return body(token(tokens) + position); }
};

struct Options {
  std::string path;
  int steps = 2000;
  int seed = 0;
  bool bfloat16 = false;
};

Options parse_options(int count, char** words) {
  const std::string usage = "usage: char_gpt TEXT [--steps N] [--seed N] [--bfloat16]";
  Options options;
  for (int i = 1; i < count; ++i) {
    const std::string_view word = words[i];
    if (word == "--steps" && i + 1 < count) {
      options.steps = parse_number(words[++i], 1);
    } else if (word == "--seed" && i + 1 < count) {
      options.seed = parse_number(words[++i], 0);
    } else if (word == "--bfloat16") {
      options.bfloat16 = true;
    } else if (!word.starts_with('-') && options.path.empty()) {
      options.path = word;
    } else {
      throw std::invalid_argument(usage);
    }
  }
  if (options.path.empty()) throw std::invalid_argument(usage);
  return options;
}

struct Text {
  std::string alphabet;  // The distinct bytes of the file,
  Tensor tokens;         // and the file as positions among them.
};

Text read_text(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::string text;
  for (std::string line; std::getline(file, line);) {
    if (line.ends_with('\r')) line.pop_back();
    text += file.eof() ? line : line + '\n';
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find('\0') != std::string::npos) {
    throw std::runtime_error(path + " is binary or UTF-16. Save it as UTF-8.");
  }
  if (const int64_t least = 10 * (context + 1); std::ssize(text) < least) {
    throw std::runtime_error(path + " has " + std::to_string(text.size()) +
                             " bytes of text, and needs at least " + std::to_string(least) + ".");
  }

  std::string alphabet;
  for (int byte = 0; byte < 256; ++byte) {
    if (text.find(static_cast<char>(byte)) != std::string::npos)
      alphabet += static_cast<char>(byte);
  }
  std::vector<int64_t> tokens;
  for (const char byte : text) tokens.push_back(static_cast<int64_t>(alphabet.find(byte)));
  return {alphabet, rt::tensor(std::move(tokens))};
}

// How badly the model predicts each next token, in the windows that begin at `starts`.
Tensor loss_at(const auto& model, const Tensor& tokens, const Tensor& starts) {
  const Tensor windows = tokens.index({starts.unsqueeze(1) + rt::arange(context + 1)});
  return nn::cross_entropy(model(windows.slice(1, 0, -1)).flatten(0, 1),
                           windows.slice(1, 1).flatten());
}

void train(const GPT& shared, const Tensor& tokens, int steps, bool bfloat16) {
  using namespace rt::optim::lr_scheduler;
  const nn::parallel::DistributedDataParallel model(shared);
  rt::optim::AdamW optimizer(model.parameters(),
                             {.lr = 1e-3, .betas = {0.9, 0.99}, .weight_decay = 0.1});
  const int warm_up = std::max(1, steps / 20);
  const LinearLR rise(optimizer, {.start_factor = 1.0 / warm_up, .total_iters = warm_up});
  const CosineAnnealingLR fall(optimizer, std::max(1, steps - warm_up), {.eta_min = 1e-4});
  SequentialLR scheduler(optimizer, {rise, fall}, {warm_up});

  const auto step = rt::compile([&] {
    const rt::Autocast autocast(rt::cpu, {.enabled = bfloat16});
    const Tensor loss = loss_at(model, tokens, rt::randint(tokens.numel() - context, {batch_size}));
    optimizer.zero_grad();
    loss.backward();
    nn::clip_grad_norm_(model.parameters(), 1);
    optimizer.step();
    return loss.detach();
  });

  for (int done = 1; done <= steps; ++done) {
    const Tensor loss = step();
    scheduler.step();
    if (rt::distributed::get_rank() != 0 || (done % 100 != 0 && done != steps)) continue;
    std::printf("step %d/%d  loss %.4f\n", done, steps, loss.item<double>());
    std::fflush(stdout);
  }
}

double validation_loss(const GPT& model, const Tensor& tokens) {
  const rt::NoGrad no_grad;
  const Tensor starts = rt::arange(0, tokens.numel() - context, context);
  double total = 0;
  for (const Tensor& some : starts.split(batch_size)) {
    total += loss_at(model, tokens, some).item<double>() * static_cast<double>(some.numel());
  }
  return total / static_cast<double>(starts.numel());
}

// What follows the first window of `tokens`.
Tensor sample(const GPT& model, const Tensor& tokens, int count) {
  const rt::NoGrad no_grad;
  Tensor text = tokens.slice(0, 0, context);
  for (int i = 0; i < count; ++i) {
    const Tensor chances = model(text.slice(0, -context).unsqueeze(0))[0][-1].softmax(0);
    text = rt::cat({text, rt::multinomial(chances, 1)});
  }
  return text.slice(0, context);
}

void run(const Options& options) {
  const auto [alphabet, tokens] = read_text(options.path);
  const std::vector<Tensor> parts = tokens.split(tokens.numel() - tokens.numel() / 10);
  const Tensor& held_out = parts[1];

  rt::distributed::init_process_group();
  const int rank = rt::distributed::get_rank();
  rt::manual_seed(std::uint64_t{0} + options.seed + rank);
  const GPT model(std::ssize(alphabet));
  const auto start = std::chrono::steady_clock::now();
  train(model, parts[0], options.steps, options.bfloat16);
  if (rank != 0) return;
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::printf("trained in %.1f s\n", seconds.count());
  std::printf("validation loss %.4f\n\n", validation_loss(model, held_out));
  for (const int64_t token : sample(model, held_out, 500).to_vector<int64_t>()) {
    std::putchar(alphabet[token]);
  }
  std::putchar('\n');
}

}  // namespace

int main(int argc, char** argv) {
  return status_of([&] { run(parse_options(argc, argv)); });
}
