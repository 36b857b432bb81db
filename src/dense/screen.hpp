// What all screens share: holding back the rows that pass a gate, and refining as few of them as possible.
#pragma once
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "dense/cpu/pick.hpp"
#include "dense/scan.hpp"
#include "dense/terms.hpp"

namespace nearwise {

/// Most rows that pass a gate would fail a later one. So candidates wait on a shortlist; when it is full, only those
/// with the best estimates are refined, and the floor that they set clears most of the others.
class Screen : public Scanner {
 public:
  /// The most memory that one query's shortlist takes.
  static std::size_t bytes_per_query(const Search& search) noexcept;

  void start(std::span<Seeker> group, std::size_t shards) final;
  void scan(Range block) final;
  void finish() final;

 protected:
  /// `rows` is the number of rows in the whole scan. A seeker gives up if it refines more than one row in
  /// `refining_cost`: so many rows does the next route scan in the time that refining one takes.
  Screen(Search& search, std::size_t rows, std::size_t refining_cost);

  /// Gets ready for the group. Marks as given up the seekers that this screen cannot bound.
  virtual void prepare_group() = 0;
  /// Estimates the block's rows for each seeker, and passes them to admit().
  virtual void screen(Range block) = 0;
  [[nodiscard]] virtual Gate gate_for(std::size_t seeker, double floor) const = 0;

  /// Shortlists the rows that pass the seeker's gate, which may tighten. Overwrites some estimates.
  void admit(std::size_t seeker, const MarkedStrips& marked);

  [[nodiscard]] const Search& search() const noexcept { return search_; }
  [[nodiscard]] std::span<Seeker> group() const noexcept { return group_; }
  [[nodiscard]] Gate gate(std::size_t seeker) const noexcept { return lists_[seeker].gate; }

 private:
  struct Shortlist {
    std::vector<Candidate> waiting;
    Gate gate;
    std::size_t full_at = 0;
    std::size_t seen_at_floor = 0;  // Rows seen when the floor was last set.
    std::size_t in_vain = 0;        // Rows refined only because the bound could not tell them apart.
  };

  void find_first_floor(std::size_t seeker, const MarkedStrips& marked);
  void settle(std::size_t seeker, std::size_t fresh, bool completely);
  std::size_t refine_best(std::size_t seeker, std::size_t count, std::size_t wanted);
  void refine(std::size_t seeker, std::span<const RowNumber> rows);
  void give_up(std::size_t seeker);

  Search& search_;
  std::size_t rows_;
  std::size_t refining_cost_;
  Scorer scorer_;
  std::span<Seeker> group_;
  std::vector<Shortlist> lists_;
  std::size_t share_ = 0;  // The rows that this shard can expect.
  std::size_t active_ = 0;
  std::size_t seen_ = 0;
  std::size_t refined_ = 0;
  Buffer<Candidate> candidates_;
  Buffer<float> estimates_;
  Buffer<RowNumber> chosen_;
};

}  // namespace nearwise
