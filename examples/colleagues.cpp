// Matches each of four colleagues with the one whose interests are most alike.
#include <array>
#include <iomanip>
#include <iostream>
#include <nearwise/nearwise.hpp>

int main() {
  const std::array names = {"Alice", "Bob", "Carol", "Dave"};
  const std::array interests = {
      5, 1,  0, 6,  // Alice
      0, 10, 3, 0,  // Bob
      2, 6,  3, 2,  // Carol
      7, 2,  1, 8,  // Dave
  };

  const nearwise::Index index(nearwise::view(interests.data(), names.size(), 4), {.metric = nearwise::Metric::cosine});
  const nearwise::Neighbours best = index.join(1);

  for (std::size_t row = 0; row < names.size(); ++row) {
    std::cout << names[row] << ": " << names[best.ids[row]] << ", " << std::setprecision(5) << best.scores[row] << '\n';
  }
}
