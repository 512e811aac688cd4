// Sums down the columns of a matrix: the gradient of a bias, and batch normalization with its gradient.
#include <cmath>

#include "epilogue.h"
#include "scratch.h"

namespace graphkit {
namespace {

// A matrix cut into chunks of rows. A chunk fits in the cache, and is short enough to sum in float32.
struct Chunks {
  const Index rows, columns, height, count;
  const Index pitch;  // The columns, padded to whole vectors.

  explicit Chunks(Call& call)
      : rows(call.size()),
        columns(call.size()),
        height(std::clamp<Index>((1 << 14) / columns, 64, 512)),
        count(ceil_div(rows, height)),
        pitch(round_up(columns, kLanes)) {}

  Index begin(Index chunk) const { return chunk * height; }
  Index end(Index chunk) const { return std::min(rows, (chunk + 1) * height); }

  template <class Visit>
  void each(const Threads& threads, int arrays, Visit visit) const {
    threads.share(count, arrays * kMove * height * columns, [&](Index first, Index last) {
      for (Index chunk = first; chunk < last; chunk++) visit(chunk);
    });
  }

  // Sets `out` to the sums of `term(at, column, lanes)` over a chunk's rows.
  template <class Term>
  GRAPHKIT_INLINE void sum(Index chunk, float* out, Term term) const {
    std::fill_n(out, pitch, 0.f);
    Index at = begin(chunk) * columns;
    const Index n = columns, stop = end(chunk) * n;
    for (; at + 4 * n <= stop; at += 4 * n) {
      for_vectors(n, [&](Index c, int lanes) GRAPHKIT_INLINED {
        auto row = [&](int i) GRAPHKIT_INLINED { return term(at + i * n + c, c, lanes); };
        store(out + c, load(out + c) + ((row(0) + row(1)) + (row(2) + row(3))));
      });
    }
    for (; at < stop; at += n) {
      for_vectors(n, [&](Index c, int lanes) { store(out + c, load(out + c) + term(at + c, c, lanes)); });
    }
  }

  // Sets each element of `out` to `value(at, column, lanes)`.
  template <class Value>
  void fill(const Threads& threads, float* out, Value value) const {
    threads.share(rows, 3 * kMove * columns, [&](Index first, Index last) {
      const Value local = value;
      for (Index n = columns, at = first * n; at < last * n; at += n) {
        for_vectors(n, [&](Index c, int lanes)
                           GRAPHKIT_INLINED { store(out + at + c, local(at + c, c, lanes), lanes); });
      }
    });
  }

  // Adds up the chunks' sums.
  std::vector<double> total(const float* sums) const {
    std::vector<double> totals(columns);
    for (Index chunk = 0; chunk < count; chunk++) {
      for (Index c = 0; c < columns; c++) totals[c] += sums[chunk * pitch + c];
    }
    return totals;
  }
};

const Kernel sum_columns("sum_columns", [](Call& call) {
  const Chunks m(call);
  const float* x = call.input({m.rows, m.columns});
  float* y = call.output({m.columns});
  Scratch sums(m.count * m.pitch);
  m.each(call.threads, 1, [&](Index chunk) {
    m.sum(chunk, sums.data() + chunk * m.pitch,
          [x](Index at, Index, int lanes) { return load(x + at, lanes); });
  });
  std::copy_n(m.total(sums.data()).begin(), m.columns, y);
});

// Each chunk's squares are taken around its own mean, so the matrix is read once and nothing cancels.
void moments(const Chunks& m, const float* x, float* mean, float* variance, const Threads& threads) {
  Scratch sums(m.count * m.pitch), centres(m.count * m.pitch), squares(m.count * m.pitch);
  m.each(threads, 2, [&](Index chunk) {
    float *sum = sums.data() + chunk * m.pitch, *centre = centres.data() + chunk * m.pitch;
    m.sum(chunk, sum, [x](Index at, Index, int lanes) { return load(x + at, lanes); });
    const float rows = float(m.end(chunk) - m.begin(chunk));
    for (Index c = 0; c < m.pitch; c += kLanes) store(centre + c, load(sum + c) / rows);
    m.sum(chunk, squares.data() + chunk * m.pitch, [x, centre](Index at, Index c, int lanes) {
      const Vector distance = load(x + at, lanes) - load(centre + c);
      return distance * distance;
    });
  });
  std::vector<double> means = m.total(sums.data()), spread = m.total(squares.data());
  for (double& value : means) value /= m.rows;
  for (Index chunk = 0; chunk < m.count; chunk++) {
    const double rows = m.end(chunk) - m.begin(chunk);
    for (Index c = 0; c < m.columns; c++) {
      const double distance = centres.data()[chunk * m.pitch + c] - means[c];
      spread[c] += rows * distance * distance;
    }
  }
  for (Index c = 0; c < m.columns; c++) mean[c] = float(means[c]), variance[c] = float(spread[c] / m.rows);
}

// It also gives the statistics that it used, and the variance for a moving average.
const Kernel batch_norm("batch_norm", [](Call& call) {
  const Chunks m(call);
  const float epsilon = float(call.number());
  const bool is_training = call.flag();
  const float *x = call.input({m.rows, m.columns}), *scale = call.input({m.columns}),
              *offset = call.input({m.columns});
  const float *given_mean = is_training ? nullptr : call.input({m.columns}),
              *given_variance = is_training ? nullptr : call.input({m.columns});
  const Epilogue epilogue = Epilogue::read(call, m.rows, m.columns);
  float *y = call.output({m.rows, m.columns}), *mean = call.output({m.columns}),
        *variance = call.output({m.columns}), *reported = call.output({m.columns});

  if (is_training) {
    moments(m, x, mean, variance, call.threads);
  } else {
    std::copy_n(given_mean, m.columns, mean), std::copy_n(given_variance, m.columns, variance);
  }
  const float correction = is_training && m.rows > 1 ? float(double(m.rows) / (m.rows - 1)) : 1;
  for (Index c = 0; c < m.columns; c++) reported[c] = variance[c] * correction;
  std::vector<float> factors(m.columns);
  for (Index c = 0; c < m.columns; c++) factors[c] = scale[c] / std::sqrt(variance[c] + epsilon);
  m.fill(call.threads, y, [=, factor = factors.data()](Index at, Index c, int lanes) GRAPHKIT_INLINED {
    const Vector centred = load(x + at, lanes) - load(mean + c, lanes);
    return epilogue(centred * load(factor + c, lanes) + load(offset + c, lanes), at, c, lanes);
  });
});

const Kernel batch_norm_gradient("batch_norm_gradient", [](Call& call) {
  const Chunks m(call);
  const float epsilon = float(call.number());
  const bool is_training = call.flag();
  const float *g = call.input({m.rows, m.columns}), *x = call.input({m.rows, m.columns});
  const float *scale = call.input({m.columns}), *mean = call.input({m.columns}),
              *variance = call.input({m.columns});
  float* for_x = call.output({m.rows, m.columns});
  float *for_scale = call.output({m.columns}), *for_offset = call.output({m.columns});

  Scratch sums(m.count * m.pitch), products(m.count * m.pitch), terms(3 * m.pitch);
  m.each(call.threads, 2, [&](Index chunk) {
    m.sum(chunk, products.data() + chunk * m.pitch, [=](Index at, Index c, int lanes) {
      return load(g + at, lanes) * (load(x + at, lanes) - load(mean + c, lanes));
    });
    m.sum(chunk, sums.data() + chunk * m.pitch,
          [g](Index at, Index, int lanes) { return load(g + at, lanes); });
  });
  const std::vector<double> sum = m.total(sums.data()), along = m.total(products.data());
  float *factor = terms.data(), *shift = factor + m.pitch, *slope = shift + m.pitch;
  for (Index c = 0; c < m.columns; c++) {
    const float inverse = 1 / std::sqrt(variance[c] + epsilon);
    for_offset[c] = float(sum[c]);
    for_scale[c] = float(along[c]) * inverse;
    factor[c] = scale[c] * inverse;
    shift[c] = for_offset[c] / m.rows;
    slope[c] = for_scale[c] * inverse / m.rows;
  }
  m.fill(call.threads, for_x, [=](Index at, Index c, int lanes) GRAPHKIT_INLINED {
    Vector v = load(g + at, lanes);
    if (is_training) {
      v = v - load(shift + c, lanes) - (load(x + at, lanes) - load(mean + c, lanes)) * load(slope + c, lanes);
    }
    return v * load(factor + c, lanes);
  });
});

}  // namespace
}  // namespace graphkit
