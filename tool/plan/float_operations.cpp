#include "tool/plan/arithmetic.h"

#include "culprit/detail/record.h"

#include "llvm/ADT/STLExtras.h"

#include <array>

namespace culprit::tool {
namespace {

/// The operands of a batch stay in registers until its end. So no test waits for a later statement beyond this many operations.
constexpr size_t most_waiting = 48;

bool is_sum(const float_facts& facts) { return facts.sign == '+' || facts.sign == '-'; }

/// Sites are known by their index in the plan.
class float_planner {
public:
  float_planner(const rewrite_options& options, unit_plan& plan)
      : options_(options), plan_(plan), nodes_(plan.sites.size()),
        by_key_(operations_by_key<float_facts>(plan, [](const planned_site& site, const float_facts&) {
          return site.status == site_status::instrumented;
        })) {}

  void run() {
    std::vector<size_t> sites;
    for (size_t site = 0; site < plan_.sites.size(); ++site)
      if (std::holds_alternative<float_facts>(plan_.sites[site].fact.details) &&
          plan_.sites[site].status == site_status::instrumented)
        sites.push_back(site);
    for (const size_t site : sites) link_operands(site);
    for (const size_t site : sites)
      if (!nodes_[site].tested_with) choose_untouched_products(site, site);
    for (const size_t site : sites) link_awaited(site);
    for (const size_t site : sites)
      if (!nodes_[site].tested_with) plan_batch(site);
  }

private:
  struct node {
    /// The operation that its test waits for. These links form trees, each of which is a batch.
    std::optional<size_t> tested_with;
    /// The operations that wait for it: one for each operand at most, and then any that only runs before it.
    std::vector<std::optional<size_t>> makers;
    std::optional<size_t> before;
    /// Of the tree under it.
    size_t size = 1;
    /// The last operation of its group.
    size_t group_end = 0;
    /// As detail::float_bits has them.
    bool is_untouched = false, is_divided_twice = false;
    /// For each operand of a sum: the quotient whose second result is recorded in its place.
    std::array<std::optional<size_t>, 2> quotients = {};
  };

  const float_facts& facts_of(size_t site) const { return std::get<float_facts>(plan_.sites[site].fact.details); }
  operation_key key_at(size_t site) const { return key_of(plan_.sites[site].fact.at, facts_of(site).form); }

  std::optional<size_t> find(const operation_key& key) const {
    const auto found = by_key_.find(key);
    return found == by_key_.end() ? std::nullopt : std::optional(found->second);
  }

  size_t last_of_batch(size_t site) const {
    while (const std::optional<size_t> later = nodes_[site].tested_with) site = *later;
    return site;
  }

  void link(size_t earlier, size_t later) {
    nodes_[earlier].tested_with = later;
    for (std::optional<size_t> above = later; above; above = nodes_[*above].tested_with)
      nodes_[*above].size += nodes_[earlier].size;
  }

  void link_operands(size_t site) {
    for (const auto& [which, operand] : llvm::enumerate(facts_of(site).operands)) {
      std::optional<size_t> maker = find(*operand.made_by);
      if (maker && (*facts_of(*maker).user != std::pair<operation_key, unsigned>(key_at(site), which) ||
                    nodes_[*maker].tested_with))
        maker.reset();
      if (maker) link(*maker, site);
      nodes_[site].makers.push_back(maker);
    }
  }

  void link_awaited(size_t site) {
    std::vector<std::pair<size_t, size_t>> missing;
    size_t size = nodes_[last_of_batch(site)].size, steps = 0;
    std::optional<size_t> one = find(*facts_of(site).waits_for);
    for (; one && one != site && ++steps < most_waiting; one = find(*facts_of(*one).next)) {
      const std::optional<size_t> next = find(*facts_of(*one).next);
      if (nodes_[*one].tested_with || !next) continue;
      if (nodes_[*next].before) return;
      missing.emplace_back(*one, *next);
      size += nodes_[*one].size;
    }
    if (one != site || size > most_waiting) return;
    for (const auto& [earlier, later] : missing) {
      link(earlier, later);
      nodes_[later].before = earlier;
    }
  }

  bool is_product(std::optional<size_t> site) const {
    return site && facts_of(*site).sign == '*' && !facts_of(*site).assigns;
  }

  /// A sum's products are never touched. Nor are the products in a product, while their factors fit in a record: nvcc moves a minus
  /// sign into those only if they have no other use, and may then fuse another. `owner` is the nearest operation that is touched.
  void choose_untouched_products(size_t site, size_t owner) {
    for (const std::optional<size_t> maker : nodes_[site].makers) {
      if (!maker || !is_product(maker) || !(is_sum(facts_of(site)) || is_product(site))) continue;
      nodes_[*maker].is_untouched = true;
      if (words_of(owner) > detail::group_words) nodes_[*maker].is_untouched = false;
    }
    for (const std::optional<size_t> maker : nodes_[site].makers)
      if (maker) choose_untouched_products(*maker, nodes_[*maker].is_untouched ? owner : *maker);
  }

  /// Those of its untouched products included.
  unsigned words_of(size_t site) const {
    unsigned words = 0;
    for (const auto& [operand, maker] : llvm::zip(facts_of(site).operands, nodes_[site].makers))
      words += maker && nodes_[*maker].is_untouched ? words_of(*maker) : operand.words;
    return words;
  }

  /// Puts `site` in the group that ends in `end`, and as many of the operations before it as that has `room` for. Adds them all to
  /// `order`, as they run.
  void form_groups(size_t site, size_t end, unsigned& room, std::vector<size_t>& order) {
    const auto start_group = [&](size_t last) {
      unsigned own_room = detail::group_words - words_of(last);
      form_groups(last, last, own_room, order);
    };
    nodes_[site].group_end = end;
    for (const std::optional<size_t> maker : nodes_[site].makers) {
      if (!maker) continue;
      const unsigned words = nodes_[*maker].is_untouched ? 0 : words_of(*maker);
      if (facts_of(site).spreads_nan && facts_of(*maker).sign != conversion_sign && words <= room)
        form_groups(*maker, end, room -= words, order);
      else
        start_group(*maker);
    }
    if (const std::optional<size_t> before = nodes_[site].before) start_group(*before);
    order.push_back(site);
  }

  unsigned bits_of(size_t site) const {
    const float_facts& facts = facts_of(site);
    const bool ends_group = nodes_[site].group_end == site;
    unsigned bits = options_.inf ? detail::tests_infinity : 0U;
    if (options_.nan && ends_group && facts.sign != conversion_sign) bits |= detail::tests_nan;
    if (is_sum(facts)) bits |= detail::is_sum;
    if (nodes_[site].is_untouched) bits |= detail::is_untouched;
    if (ends_group && facts.sign == '*' && facts.form == operation_form::infix) bits |= detail::is_worked_out_twice;
    if (nodes_[site].is_divided_twice) bits |= detail::is_divided_twice;
    return bits;
  }

  /// Of two products in a sum, ptxas fuses one that has no other use, and a fast division ends in a product. So if the checks
  /// can do without both operands of `sum`, they must not use a quotient among them. `earlier` is what its batch runs before it.
  void choose_second_divisions(size_t sum, llvm::ArrayRef<size_t> earlier) {
    std::array<std::optional<size_t>, 2> quotients;
    for (const auto& [quotient, operand, maker] : llvm::zip(quotients, facts_of(sum).operands, nodes_[sum].makers)) {
      const std::optional<size_t> source = maker ? maker : find(*operand.copy_of);
      if (!source || !llvm::is_contained(earlier, *source)) return;
      if (facts_of(*source).sign == '/')
        quotient = source;
      else if (!(bits_of(*source) & (maker ? detail::is_untouched : detail::is_worked_out_twice)))
        return;
    }
    nodes_[sum].quotients = quotients;
    for (const std::optional<size_t> quotient : quotients)
      if (quotient) nodes_[*quotient].is_divided_twice = true;
  }

  void plan_batch(size_t last) {
    std::vector<size_t> order;
    unsigned room = detail::group_words - words_of(last);
    form_groups(last, last, room, order);
    const auto index_of = [&](size_t site) { return static_cast<int>(llvm::find(order, site) - order.begin()); };
    for (const auto& [index, site] : llvm::enumerate(order))
      if (is_sum(facts_of(site))) choose_second_divisions(site, llvm::ArrayRef(order).take_front(index));

    planned_batch batch;
    std::map<size_t, unsigned> group_ending_in, words_used;
    for (const size_t site : order)
      if (nodes_[site].group_end == site) group_ending_in.try_emplace(site, group_ending_in.size());
    batch.groups.resize(group_ending_in.size());
    for (const size_t site : order) {
      const size_t end = nodes_[site].group_end;
      planned_operation& planned = plan_.sites[site].operation;
      planned = {bits_of(site), plan_.batches.size(), static_cast<unsigned>(index_of(site)), group_ending_in[end],
                 site == last ? static_cast<unsigned>(batch.groups.size()) : 0};
      std::vector<size_t>& group = batch.groups[planned.group];
      for (const auto& [operand, maker] : llvm::zip(facts_of(site).operands, nodes_[site].makers)) {
        planned_operation::operand& place = planned.operands.emplace_back();
        if (maker && nodes_[*maker].group_end == end)
          place.made_by = static_cast<int>(llvm::find(group, *maker) - group.begin());
        if (maker && nodes_[*maker].is_untouched) {
          place.product = index_of(*maker);
          continue;
        }
        place.words = operand.words;
        place.may_fuse = is_sum(facts_of(site)) && operand.may_be_product && !(maker && is_sum(facts_of(*maker)));
        place.word = std::exchange(words_used[end], words_used[end] + operand.words);
        const std::optional<size_t> product = find(*operand.copy_of);
        if (product && index_of(*product) < index_of(site) && bits_of(*product) & detail::is_worked_out_twice)
          place.product = index_of(*product);
      }
      for (const auto& [place, quotient] : llvm::zip(planned.operands, nodes_[site].quotients))
        if (quotient) place.product = index_of(*quotient);
      group.push_back(site);
    }
    batch.operation_count = order.size();
    plan_.batches.push_back(std::move(batch));
  }

  const rewrite_options& options_;
  unit_plan& plan_;
  std::vector<node> nodes_;
  const std::map<operation_key, size_t> by_key_;
};

} // namespace

void plan_float_operations(const rewrite_options& options, unit_plan& plan) { float_planner(options, plan).run(); }

} // namespace culprit::tool
