// The matrices of Winograd's minimal filtering F(m, r), which makes m outputs of a filter g of r
// taps from α = m + r - 1 inputs d, with α multiplications:  y = Aᵀ [(G g) ⊙ (Bᵀ d)].
//
// It is the transpose of multiplying two polynomials by their values at α points, one of them at
// infinity. See Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2016).
#pragma once

#include <array>

namespace retape::kernel {

struct Winograd {
  static constexpr int most_points = 6;

  struct Matrix {
    int rows;
    int columns;
    std::array<std::array<double, most_points>, most_points> at = {};

    constexpr Matrix transposed() const {
      Matrix result{columns, rows};
      for (int i = 0; i < rows * columns; ++i) {
        result.at[i % columns][i / columns] = at[i / columns][i % columns];
      }
      return result;
    }
  };

  int m = 1;
  int r = 1;

  /// An axis with one tap is left as it is.
  static constexpr Winograd along(int tile, int taps) { return {taps == 1 ? 1 : tile, taps}; }

  constexpr int alpha() const { return m + r - 1; }
  constexpr bool operator==(const Winograd&) const = default;

  /// Bᵀ, (α, α).
  constexpr Matrix input_matrix() const {
    Matrix result{alpha(), alpha()};
    for (int row = 0; row < alpha(); ++row) {
      auto& polynomial = result.at[row] = {1};
      for (int root = 0; root < alpha() - 1; ++root) {
        if (root == row) continue;
        for (int power = alpha() - 1; power >= 0; --power) {
          polynomial[power] =
              (power > 0 ? polynomial[power - 1] : 0) - point(root) * polynomial[power];
        }
      }
    }
    return result;
  }

  /// G, (α, r).
  constexpr Matrix filter_matrix() const {
    Matrix result = evaluation(r);
    for (int row = 0; row < alpha() - 1; ++row) {
      for (int other = 0; other < alpha() - 1; ++other) {
        if (other == row) continue;
        for (double& entry : result.at[row]) entry /= point(row) - point(other);
      }
    }
    return result;
  }

  /// Aᵀ, (m, α).
  constexpr Matrix output_matrix() const { return evaluation(m).transposed(); }

 private:
  // Six points near 1 in size magnify rounding errors less than the usual 0, ±1 and ±2. These are
  // exact in binary, and so are Bᵀ and Aᵀ.
  constexpr double point(int index) const {
    return alpha() == 4 ? std::array{0., 1., -1.}[index]
                        : std::array{0., 0.625, -0.625, 1.5, -1.5}[index];
  }

  // From a polynomial's coefficients to its values. At infinity, that is the leading one.
  constexpr Matrix evaluation(int terms) const {
    Matrix result{alpha(), terms};
    for (int row = 0; row < alpha() - 1; ++row) {
      for (int power = 0; power < terms; ++power) {
        result.at[row][power] = power == 0 ? 1 : result.at[row][power - 1] * point(row);
      }
    }
    result.at[alpha() - 1][terms - 1] = 1;
    return result;
  }
};

}  // namespace retape::kernel
