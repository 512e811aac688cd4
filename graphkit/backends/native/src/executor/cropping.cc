// Crops that are resized, and their gradient for the images, as ops/cropping.py defines them. The attributes
// are whether they are bilinear, and the value outside the images.
#include <cmath>

#include "indices.h"

namespace graphkit {
namespace {

// Where one of a crop's cells lies along an axis.
struct Place {
  bool is_inside;
  Index low = 0, high = 0;
  float share = 0;  // Of `high`.

  Place(float first, float last, Index size, Index count, Index i, bool is_bilinear) {
    const float step = rounded((last - first) * float(size - 1)) / float(std::max<Index>(count - 1, 1));
    const float at = count == 1 ? float(double(first + last) * .5 * (size - 1))
                                : rounded(first * float(size - 1)) + rounded(step * float(i));
    is_inside = at >= 0 && at <= float(size - 1);
    if (!is_inside) return;
    low = Index(std::floor(is_bilinear ? at : at + .5f)), high = is_bilinear ? Index(std::ceil(at)) : low;
    share = is_bilinear ? at - std::floor(at) : 0;
  }
};

// Calls `visit(cell, image, down, across, lanes)`. The first two are offsets. Each thread takes some
// of the channels, so the cells that share a pixel come in order.
template <class Visit>
void for_cells(Step& s, const Sizes& images, const Sizes& crops, Visit visit) {
  const Tensor boxes = s.dense(1, Type::kFloat32);
  require(images.rank() == 4 && crops.rank() == 4 && crops[3] == images[3] &&
              boxes.shape == Sizes{crops[0], 4} && s.array(2).shape == Sizes{crops[0]} && images.volume() &&
              crops[1] && crops[2] && std::max(images[1], images[2]) < 1 << 22,
          "the shapes do not fit");
  const std::vector<Index> owners = indices_in(s.dense(2), images[0]);
  const Index channels = images[3];
  s.expect(4 * crops.volume());
  s.threads.share(ceil_div(channels, 4 * kLine), 4 * kMove * crops.volume(), [&](Index begin, Index end) {
    const Index first = begin * 4 * kLine, count = std::min(channels, end * 4 * kLine) - first;
    for (Index box = 0, cell = 0; box < crops[0]; box++) {
      const float* corners = boxes.as() + 4 * box;
      const Index image = owners[box] * images[1] * images[2] * channels;
      for (Index i = 0; i < crops[1]; i++) {
        const Place down(corners[0], corners[2], images[1], crops[1], i, s.attr(0));
        for (Index j = 0; j < crops[2]; j++, cell += channels) {
          const Place across(corners[1], corners[3], images[2], crops[2], j, s.attr(0));
          for_vectors(count, [&](Index c, int lanes) {
            visit(cell + first + c, image + first + c, down, across, lanes);
          });
        }
      }
    }
  });
}

const Op crop("CropAndResize", [](Step& s) {
  const Tensor x = s.dense(0, Type::kFloat32);
  const Tensor y = s.allocate(x.type, s.array(2).shape + s.sizes(3) + Sizes{x.shape[3]});
  const Vector outside = splat(float(s.number(1)));
  for_cells(
      s, x.shape, y.shape, [&](Index cell, Index image, const Place& down, const Place& across, int lanes) {
        const auto pixel = [&](Index i, Index j) {
          return load(x.as() + image + (i * x.shape[2] + j) * x.shape[3], lanes);
        };
        const auto between = [&](Vector low, Vector high, float share) {
          return s.attr(0) ? low + rounded((high - low) * share) : low;
        };
        const auto row = [&](Index i) {
          return between(pixel(i, across.low), pixel(i, across.high), across.share);
        };
        store(
            y.as() + cell,
            down.is_inside && across.is_inside ? between(row(down.low), row(down.high), down.share) : outside,
            lanes);
      });
  s.give(y);
});

const Op gradient("CropAndResizeGradImage", [](Step& s) {
  const Tensor g = s.dense(0, Type::kFloat32), y = s.zeros(g.type, s.sizes(3));
  for_cells(s, y.shape, g.shape,
            [&](Index cell, Index image, const Place& down, const Place& across, int lanes) {
              if (!down.is_inside || !across.is_inside) return;
              for (const auto& [i, height] : {std::pair{down.low, 1 - down.share}, {down.high, down.share}}) {
                for (const auto& [j, width] :
                     {std::pair{across.low, 1 - across.share}, {across.high, across.share}}) {
                  float* to = y.as() + image + (i * y.shape[2] + j) * y.shape[3];
                  store(to, load(to, lanes) + load(g.as() + cell, lanes) * height * width, lanes);
                }
              }
            });
  s.give(y);
});

}  // namespace
}  // namespace graphkit
