// Local response normalization and its gradient. The attributes are the radius, bias, alpha and beta.
#include "../elementary.h"
#include "../scratch.h"
#include "step.h"

namespace graphkit {
namespace {

// One pixel's channels at a time.
class Response {
 public:
  Response(const Step& s, Index channels)
      : channels_(channels),
        radius_(std::min(s.attr(0), channels)),
        bias_(s.number(1)),
        alpha_(s.number(2)),
        beta_(s.number(3)),
        line_(channels + 2 * radius_ + kLanes) {
    std::fill_n(line_.data(), channels + 2 * radius_ + kLanes, 0.f);
  }

  // Calls `use(c, lanes, sums)` with the sums of `term(c, lanes)` over each channel's neighbours.
  template <class Term, class Use>
  void around(Term term, Use use) const {
    for_vectors(channels_,
                [&](Index c, int lanes) { store(line_.data() + radius_ + c, term(c, lanes), lanes); });
    for_vectors(channels_, [&](Index c, int lanes) {
      Vector sum = {};
      for (Index i = 0; i <= 2 * radius_; i++) sum += load(line_.data() + c + i);
      use(c, lanes, sum);
    });
  }

  // Calls `use(c, lanes, norm, factor)`, where the factor is the norm to the power of minus beta.
  template <class Use>
  void norms(const float* x, Use use) const {
    around([x](Index c, int lanes) { return load(x + c, lanes) * load(x + c, lanes); },
           [&](Index c, int lanes, Vector sum) {
             const Vector norm = bias_ + alpha_ * sum;
             use(c, lanes, norm,
                 beta_ == .5f    ? 1 / root(norm)
                 : beta_ == .75f ? 1 / root(norm * root(norm))
                                 : exponential(-beta_ * logarithm(norm)));
           });
  }

  float slope() const { return 2 * alpha_ * beta_; }

 private:
  const Index channels_, radius_;
  const float bias_, alpha_, beta_;
  const Scratch line_;
};

// Calls `visit(response, offset)` for each pixel of the inputs, which must be alike.
template <class Visit>
void for_pixels(Step& s, const Tensor& y, Visit visit) {
  require(y.rank() == 4 && y.size() && s.attr(0) >= 0 && s.number(1) > 0 && s.number(2) >= 0,
          "bad arguments");
  for (Index i = 0; i < s.inputs(); i++) require(s.array(i).shape == y.shape, "the shapes differ");
  const Index channels = y.shape[3];
  s.threads.share(y.size() / channels, 8 * kMove * channels, [&](Index begin, Index end) {
    const Response response(s, channels);
    for (Index i = begin; i < end; i++) visit(response, i * channels);
  });
  s.give(y);
}

const Op normalize("LRN", [](Step& s) {
  const Tensor x = s.dense(0, Type::kFloat32), y = s.allocate(x.type, x.shape);
  for_pixels(s, y, [&](const Response& response, Index at) {
    response.norms(x.as() + at, [&](Index c, int lanes, Vector, Vector factor) {
      store(y.as() + at + c, load(x.as() + at + c, lanes) * factor, lanes);
    });
  });
});

const Op gradient("LRNGrad", [](Step& s) {
  const Tensor g = s.dense(0, Type::kFloat32), x = s.dense(1, g.type), y = s.dense(2, g.type);
  const Tensor found = s.allocate(g.type, g.shape);
  for_pixels(s, found, [&](const Response& response, Index at) {
    const Scratch shares(g.shape[3]);
    float* out = found.as() + at;
    response.norms(x.as() + at, [&](Index c, int lanes, Vector norm, Vector factor) {
      const Vector given = load(g.as() + at + c, lanes);
      store(out + c, given * factor, lanes);
      store(shares.data() + c, given * load(y.as() + at + c, lanes) / norm, lanes);
    });
    response.around(
        [&](Index c, int lanes) { return load(shares.data() + c, lanes); },
        [&](Index c, int lanes, Vector sum) {
          store(out + c, load(out + c, lanes) - response.slope() * load(x.as() + at + c, lanes) * sum, lanes);
        });
  });
});

}  // namespace
}  // namespace graphkit
