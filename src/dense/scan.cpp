#include "dense/scan.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <vector>

#include "dense/strip.hpp"

namespace nearwise {
namespace {

/// The queries are cut into groups, and each group is scanned by one or more shards, which draw blocks from one pile.
struct Split {
  std::size_t threads = 1;
  std::size_t jobs = 1;
  std::size_t group_size = 1;
  std::size_t groups = 1;
  std::size_t shards = 1;
  std::size_t block_rows = kStripRows;
  std::size_t blocks = 1;
  std::size_t block_stride = 1;
};

/// A step near the golden section that reaches every block.
std::size_t scattering_stride(std::size_t blocks) {
  auto stride = static_cast<std::size_t>(0.618 * static_cast<double>(blocks));
  while (std::gcd(stride, blocks) != 1) ++stride;
  return stride;
}

Split split_of(const Search& search, const ScanPlan& plan, std::size_t queries, std::size_t rows) {
  constexpr std::size_t kMemory = std::size_t{128} << 20;
  const std::size_t k = search.result.k;
  const std::size_t hit_bytes = k * (sizeof(double) + sizeof(std::int64_t));
  const std::size_t own_bytes = search.scoring.items.padded_columns() * sizeof(double) + plan.bytes_per_query;

  // Rows that fit in one block stay in the cache, and then so should the group.
  const std::size_t least_group = rows <= plan.block_rows && plan.rows_ready ? 6 : plan.least_group;

  Split split;
  split.threads = search.work.threads_for(plan.nanoseconds);
  // Every shard has to find a floor of its own, which costs more than it saves unless it has many rows for each hit.
  const bool rows_are_plenty = rows >= split.threads * std::max(64 * k, 4 * kStripRows);
  const bool share_rows = queries < split.threads || (queries < split.threads * least_group && rows_are_plenty);
  if (share_rows && split.threads * hit_bytes <= kMemory) split.shards = split.threads;
  // With two jobs for each thread, a fast core can take over from a slow one.
  const bool spare_jobs = split.threads > 1 && queries >= 2 * split.threads * least_group;
  split.jobs = split.threads * (spare_jobs ? 2 : 1);

  const std::size_t fitting = kMemory / split.jobs / (own_bytes + (split.shards > 1 ? hit_bytes : 0));
  split.groups = ceil_div(queries, std::clamp<std::size_t>(fitting, 1, 4 * least_group));
  if (split.shards == 1) split.groups = round_up(split.groups, split.jobs);
  split.group_size = ceil_div(queries, split.groups);
  if (split.group_size > 16)
    split.group_size = std::min(round_up(split.group_size, 6), std::max(fitting, split.group_size));  // Whole tiles.
  split.groups = ceil_div(queries, split.group_size);
  split.jobs = std::min(split.jobs, split.groups * split.shards);

  const std::size_t fair_share = split.shards == 1 ? rows : ceil_div(rows, 4 * split.shards);
  split.block_rows =
      round_up(std::clamp<std::size_t>(std::min(plan.block_rows, fair_share), 1, kMostBlockRows), kStripRows);
  split.blocks = ceil_div(rows, split.block_rows);
  if (plan.scatter) split.block_stride = scattering_stride(split.blocks);
  return split;
}

class Driver {
 public:
  Driver(Search& search, const ScanPlan& plan, std::span<const RowNumber> queries, Range rows)
      : search_(search),
        plan_(plan),
        queries_(queries),
        rows_(rows),
        split_(split_of(search, plan, queries.size(), rows.size())),
        jobs_(split_.jobs),
        next_block_(split_.groups) {}

  QueryList run() {
    search_.work.share(split_.threads, split_.jobs, [this](std::size_t job) { return step(jobs_[job]); });
    std::ranges::sort(gave_up_);
    gave_up_.erase(std::unique(gave_up_.begin(), gave_up_.end()), gave_up_.end());
    return std::move(gave_up_);
  }

 private:
  struct Job {
    std::unique_ptr<Scanner> scanner;
    std::size_t group = 0;
    std::vector<Seeker> seekers;  // Empty between groups.
    Buffer<double> values;
    Buffer<double> shard_keys;
    Buffer<std::int64_t> shard_rows;
  };

  bool step(Job& job) {
    if (job.seekers.empty() && !start(job)) return false;
    const std::size_t turn = next_block_[job.group]++;
    if (turn < split_.blocks) {
      const Range block = rows_.piece(turn * split_.block_stride % split_.blocks, split_.block_rows);
      job.scanner->scan(block);
      search_.work.advance(block.size() * job.seekers.size());
    }
    if (turn + 1 < split_.blocks) return true;
    finish(job);
    return next_shard_ < split_.groups * split_.shards;
  }

  [[nodiscard]] std::span<const RowNumber> members(const Job& job) const {
    const Range places = Range{0, queries_.size()}.piece(job.group, split_.group_size);
    return queries_.subspan(places.begin, places.size());
  }

  bool start(Job& job) {
    job.group = next_shard_++ / split_.shards;
    if (job.group >= split_.groups) return false;
    const std::size_t length = search_.scoring.items.padded_columns();
    job.values.grow(split_.group_size * length);
    job.seekers.reserve(split_.group_size);
    const std::span<const RowNumber> queries = members(job);
    for (std::size_t i = 0; i < queries.size(); ++i) {
      if (i + 2 < queries.size()) search_.prefetch(queries[i + 2]);
      job.seekers.push_back(search_.seeker(queries[i], &job.values[i * length]));
    }
    if (split_.shards > 1) give_own_heaps(job);
    if (!job.scanner) job.scanner = plan_.make_scanner();
    job.scanner->start(job.seekers, split_.shards);
    return true;
  }

  void give_own_heaps(Job& job) {
    const std::size_t k = search_.result.k;
    job.shard_keys.grow(split_.group_size * k);
    job.shard_rows.grow(split_.group_size * k);
    const std::scoped_lock lock(merging_);
    for (std::size_t i = 0; i < job.seekers.size(); ++i) {
      TopK own(&job.shard_keys[i * k], &job.shard_rows[i * k], k);
      own.reset(job.seekers[i].best.floor());
      job.seekers[i].best = own;
    }
  }

  void finish(Job& job) {
    job.scanner->finish();
    const std::span<const RowNumber> queries = members(job);
    const std::scoped_lock lock(merging_);
    for (std::size_t i = 0; i < queries.size(); ++i) {
      if (split_.shards > 1) search_.best_of(queries[i]).merge(job.seekers[i].best);
      if (job.seekers[i].gave_up) gave_up_.push_back(queries[i]);
    }
    job.seekers.clear();
  }

  Search& search_;
  const ScanPlan& plan_;
  std::span<const RowNumber> queries_;
  Range rows_;
  Split split_;
  std::vector<Job> jobs_;
  std::vector<std::atomic<std::size_t>> next_block_;
  std::atomic<std::size_t> next_shard_ = 0;
  std::mutex merging_;
  QueryList gave_up_;
};

}  // namespace

QueryList scan(Search& search, const ScanPlan& plan, std::span<const RowNumber> queries, Range rows) {
  return Driver(search, plan, queries, rows).run();
}

}  // namespace nearwise
