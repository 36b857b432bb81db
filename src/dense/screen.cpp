#include "dense/screen.hpp"

#include <algorithm>

#include "core/select.hpp"
#include "dense/bound.h"
#include "dense/strip.hpp"

namespace nearwise {
namespace {

/// The most candidates that stay on a shortlist after it is settled. Wide rows have a looser bound and cost more to
/// refine, so they get more.
std::size_t most_kept(const Search& search) {
  constexpr std::size_t kEver = std::size_t{1} << 16;
  return std::min(8 * search.result.k + 256 + search.scoring.items.columns, kEver);
}

/// Candidates arrive at a rate of (kept + k) over the rows seen, so a list fills each time that those have tripled.
std::size_t full_at(const Search& search, std::size_t kept) {
  return 3 * kept + 2 * std::min(search.result.k, most_kept(search)) + 8;
}

bool passes(const Candidate& candidate, Gate gate) {
  const auto mul_add = [](float a, float b, float c) { return a * b + c; };
  return NEARWISE_REACH(mul_add, candidate.estimate, candidate.error, gate.slope) >= gate.cut;
}

}  // namespace

std::size_t Screen::bytes_per_query(const Search& search) noexcept {
  return std::min(full_at(search, most_kept(search)), search.scoring.items.rows) * sizeof(Candidate);
}

Screen::Screen(Search& search, std::size_t rows, std::size_t refining_cost)
    : search_(search), rows_(rows), refining_cost_(refining_cost), scorer_(search.scoring) {
  const std::size_t most = std::min(full_at(search, most_kept(search)) + kMostBlockRows, rows) + kStripRows;
  candidates_.grow(most);
  estimates_.grow(most);
  chosen_.grow(most);
}

void Screen::start(std::span<Seeker> group, std::size_t shards) {
  share_ = rows_ / shards;
  group_ = group;
  lists_.resize(group.size());
  active_ = group.size();
  seen_ = 0;
  prepare_group();
  for (std::size_t i = 0; i < group.size(); ++i) {
    Shortlist& list = lists_[i];
    list.full_at = full_at(search_, 0);
    list.seen_at_floor = list.in_vain = 0;
    if (group[i].gave_up || group[i].ties_with_all(search_.scoring.metric, search_.scoring.items.padded_columns())) {
      give_up(i);
    } else {
      list.gate = gate_for(i, group[i].best.floor());
    }
  }
}

void Screen::scan(Range block) {
  seen_ += block.size();
  if (active_ > 0) screen(block);
}

void Screen::finish() {
  for (std::size_t i = 0; i < group_.size(); ++i) {
    if (!lists_[i].waiting.empty()) settle(i, 0, true);
  }
  search_.refined += refined_;
  refined_ = 0;
}

void Screen::admit(std::size_t seeker, const MarkedStrips& marked) {
  Shortlist& list = lists_[seeker];
  if (list.seen_at_floor == 0 && marked.count * kStripRows >= 2 * search_.result.k && list.waiting.empty() &&
      group_[seeker].best.floor() == TopK::kNoFloor && !group_[seeker].gave_up) {
    find_first_floor(seeker, marked);
  }
  if (group_[seeker].gave_up) return;
  const std::size_t fresh = pick_candidates(marked, list.gate, candidates_.data());
  if (seen_ == rows_ || list.waiting.size() + fresh >= list.full_at) {
    settle(seeker, fresh, seen_ == rows_);
  } else {
    list.waiting.insert(list.waiting.end(), candidates_.data(), candidates_.data() + fresh);
  }
}

/// Until there is a floor every row passes. Choosing among the estimates where they lie is cheaper than listing them.
void Screen::find_first_floor(std::size_t seeker, const MarkedStrips& marked) {
  const std::size_t count = marked.count * kStripRows;
  const std::size_t wanted = search_.result.k + (search_.queries.stored ? 1 : 0);
  const float level = level_of_best(marked.estimates, count, wanted);
  const std::size_t found = find_at_least(marked.estimates, count, level, chosen_.data());
  for (std::size_t i = 0; i < found; ++i) {
    marked.estimates[chosen_[i]] = -kInfinity;
    chosen_[i] = marked.row_at(chosen_[i]);
  }
  refine(seeker, {chosen_.data(), found});
}

/// Works on the waiting candidates together with the first `fresh` of `candidates_`.
void Screen::settle(std::size_t seeker, std::size_t fresh, bool completely) {
  Shortlist& list = lists_[seeker];
  std::ranges::copy(list.waiting, &candidates_[fresh]);
  std::size_t count = fresh + list.waiting.size();
  list.waiting.clear();

  // In a random order, the rows seen since the floor was set hold their share of the top k. In a sorted one they may
  // hold all of it, which shows in how many candidates remain.
  const std::size_t k = search_.result.k;
  const std::size_t share = ceil_div(k * (seen_ - list.seen_at_floor), seen_);
  count = refine_best(seeker, count, share);
  if (count > (completely ? 2 * k : most_kept(search_))) count = refine_best(seeker, count, k - share);

  if (completely || count > most_kept(search_)) {
    for (std::size_t i = 0; i < count; ++i) chosen_[i] = candidates_[i].row;
    if (count > 0) refine(seeker, {chosen_.data(), count});
    count = 0;
  }
  list.full_at = full_at(search_, count);
  if (!completely) list.waiting.reserve(list.full_at);
  list.waiting.assign(candidates_.data(), candidates_.data() + count);
}

/// Refines the `wanted` best of `count` candidates. Keeps the others that still pass, and returns their number.
std::size_t Screen::refine_best(std::size_t seeker, std::size_t count, std::size_t wanted) {
  if (wanted == 0 || count <= wanted + 8) return count;
  for (std::size_t i = 0; i < count; ++i) estimates_[i] = candidates_[i].estimate;
  std::fill_n(&estimates_[count], kSelectPadding, -kInfinity);
  const float level = level_of_best(estimates_.data(), count, wanted);
  const std::size_t found = find_at_least(estimates_.data(), count, level, chosen_.data());
  for (std::size_t i = 0; i < found; ++i) {
    Candidate& best = candidates_[chosen_[i]];
    best.estimate = -kInfinity;
    chosen_[i] = best.row;
  }
  refine(seeker, {chosen_.data(), found});
  if (group_[seeker].gave_up) return 0;

  const Gate gate = lists_[seeker].gate;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const Candidate candidate = candidates_[i];
    candidates_[kept] = candidate;
    kept += static_cast<std::size_t>(passes(candidate, gate));
  }
  return kept;
}

void Screen::refine(std::size_t seeker, std::span<const RowNumber> rows) {
  // Giving up means starting again, so it waits until a fiftieth of the rows is wasted, by when a cold floor is warm.
  Shortlist& list = lists_[seeker];
  list.in_vain += rows.size() - std::min(rows.size(), 2 * search_.result.k + 16);
  if (list.in_vain > seen_ / refining_cost_ && list.in_vain > share_ / 50) {
    give_up(seeker);
    return;
  }
  group_[seeker].refine(scorer_, rows);
  refined_ += rows.size();
  list.gate = gate_for(seeker, group_[seeker].best.floor());
  list.seen_at_floor = seen_;
}

void Screen::give_up(std::size_t seeker) {
  group_[seeker].gave_up = true;
  lists_[seeker].gate = kClosedGate;
  --active_;
}

}  // namespace nearwise
