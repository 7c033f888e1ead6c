#include "conformance/reports/html.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <vector>

#include "conformance/reports/assessment.h"
#include "conformance/reports/markup.h"

namespace nbits::conformance {
namespace {

constexpr size_t kMostIdsShown = 200;
// So many new findings start unfolded, and so many have a line above the matrix.
constexpr size_t kMostOpen = 2;
constexpr size_t kMostAboveMatrix = 8;

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2128; background: #fff;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
h1 { margin-bottom: .2rem; } h2 { margin-top: 2rem; }
p { margin: .3rem 0; } p, code { overflow-wrap: anywhere; }
code { font-size: 13px; }
.note, figcaption { color: #57606a; font-size: 13px; }
.pass { --c: #3d9a5b; } .wrong { --c: #d1242f; } .crashed { --c: #8250df; }
.timeout { --c: #0969da; } .accepted { --c: #d98a00; } .unsupported { --c: #b6bec8; }
.bar { display: flex; gap: 1px; height: 7px; margin-top: 2px; }
.bar i { background: var(--c); min-width: 4px; }
.table { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-size: 13px; }
th, td { padding: .25rem .6rem; text-align: left; border-bottom: 1px solid #e6e9ed; }
th { white-space: nowrap; } tbody th { font-weight: 400; width: 1%; }
td.wrong, td.crashed, td.timeout { background: color-mix(in srgb, var(--c) 9%, white); }
summary { cursor: pointer; }
.status { border-left: 5px solid var(--c); background: color-mix(in srgb, var(--c) 10%, white);
          padding: .5rem .8rem; margin: .8rem 0; font-size: 17px; }
.finding { border-left: 5px solid var(--c); background: #f6f8fa; padding: .35rem .8rem; margin: .4rem 0; }
.finding:not([open]) > summary { white-space: nowrap; overflow: hidden; text-overflow: ellipsis; }
.finding > summary { overflow-wrap: anywhere; }
.finding > div { display: flex; flex-wrap: wrap; gap: 1rem; }
.finding > div > div { flex: 1 1 24rem; min-width: 0; }
.fold { margin: 1rem 0; } .fold > summary { font-weight: 600; }
.command { display: block; background: #fff; border: 1px solid #d8dee4; padding: .25rem .5rem;
           margin: .3rem 0; user-select: all; }
figure { margin: .3rem 0 0; width: 260px; } svg { max-width: 260px; background: #dde2e8; display: block; }
</style>
)";

std::string Bar(const Tally& tally) {
  std::string html = R"(<div class="bar">)";
  for (size_t i = 0; i < tally.counts.size(); ++i) {
    if (tally.counts[i] > 0)
      html += Format(R"(<i class="{}" style="flex:{}"></i>)", kVerdictNames[i], tally.counts[i]);
  }
  return html + "</div>";
}

// A column of a table: its heading, and its tally for any feature.
struct Column {
  std::string heading;
  std::function<Tally(const FeatureRow&)> tally;
};

template <class Key>
Tally TallyAt(const std::map<Key, Tally>& tallies, const Key& key) {
  return tallies.contains(key) ? tallies.at(key) : Tally{};
}

std::string Cell(const Tally& tally) {
  return Format(R"(<td class="{}">{}{}</td>)", Name(tally.worst()), tally.ToString(), Bar(tally));
}

// One table for each operator.
std::string Matrices(const std::vector<FeatureRow>& features, const std::vector<Column>& columns) {
  std::string html;
  const auto same_op = [](const FeatureRow& a, const FeatureRow& b) { return a.op == b.op; };
  for (const auto rows : features | std::views::chunk_by(same_op)) {
    html += Format(
        R"(<h2>{}: valid cases by feature</h2><div class="table"><table><thead><tr><th></th>)",
        Escaped(rows.front().op));
    for (const Column& column : columns) html += Format("<th>{}</th>", Escaped(column.heading));
    html += "</tr></thead><tbody>\n";
    for (const FeatureRow& feature : rows) {
      html += Format("<tr><th>{} <b>{}</b></th>", Escaped(feature.name), Escaped(feature.value));
      for (const Column& column : columns) html += Cell(column.tally(feature));
      html += "</tr>\n";
    }
    html += "</tbody></table></div>\n";
  }
  return html;
}

std::string Picture(const std::vector<std::string>& map) {
  if (map.empty() || map[0].empty()) return "";
  std::string path;
  for (size_t y = 0; y < map.size(); ++y) {
    for (size_t x = 0; x < map[y].size(); ++x) {
      if (map[y][x] == '#') path += Format("M{} {}h.9v.9h-.9z", x, y);
    }
  }
  const size_t cell = std::clamp<size_t>(std::min(256 / map[0].size(), 96 / map.size()), 1, 16);
  return Format(
      R"(<figure><svg role="img" aria-label="wrong elements" viewBox="0 0 {} {}" width="{}" height="{}" preserveAspectRatio="none">)"
      R"(<path fill="#d1242f" d="{}"/></svg><figcaption>Wrong elements of this case's output, with its last axis across</figcaption></figure>)",
      map[0].size(), map.size(), cell * map[0].size(), std::max<size_t>(cell * map.size(), 12),
      path);
}

using Groups = std::vector<Scorecard::Group>;

// These are the groups of a run by how much they matter. A group that is only partly known is
// split.
struct Failures {
  explicit Failures(const Scorecard& card) {
    for (const Scorecard::Group& group : card.groups) {
      for (const bool listed : {false, true}) {
        Scorecard::Group part = group;
        std::erase_if(part.ids, [&](const auto& id) { return card.cases.at(id).known != listed; });
        if (part.ids.empty()) continue;
        const bool refusal = group.verdict == Verdict::kUnsupported;
        (refusal ? (listed ? known_refusals : new_refusals) : (listed ? known : fresh))
            .push_back(std::move(part));
      }
    }
  }

  Groups fresh;
  Groups new_refusals;
  Groups known;
  Groups known_refusals;
};

size_t CountCases(std::span<const Scorecard::Group> groups) {
  size_t count = 0;
  for (const Scorecard::Group& group : groups) count += group.ids.size();
  return count;
}

std::string IdList(const std::vector<std::string>& ids) {
  std::string html;
  for (const std::string& id : ids | std::views::take(kMostIdsShown))
    html += Format("<code>{}</code><br>", Escaped(id));
  if (ids.size() > kMostIdsShown) html += Format("and {} more", ids.size() - kMostIdsShown);
  return html;
}

// A group is one line, which unfolds to its plainest case.
std::string Section(const Scorecard& card, const Scorecard::Group& group, bool open) {
  const std::string& id = group.ids[0];
  const Scorecard::Row& example = card.cases.at(id);
  const std::string gist = !group.cause.empty()         ? group.cause
                           : !group.commonality.empty() ? group.commonality
                                                        : id;
  std::string html = Format(
      R"(<details class="finding {0}"{1}><summary><b>{0}, {2}</b>: {3}</summary><div><div>)",
      Name(group.verdict), open ? " open" : "", Counted(group.ids.size(), "case"), Escaped(gist));
  if (!group.cause.empty() && !group.commonality.empty())
    html += Format("<p>{}</p>", Escaped(group.commonality));
  if (example.known && !example.reason.empty())
    html += Format("<p>Listed as: {}</p>", Escaped(example.reason));
  html += Format(R"(<p class="note"><code>{}</code>: {}</p>)", Escaped(id),
                 Escaped(OneLine(example.message, 400)));
  if (!card.rerun.empty())
    html += Format(R"(<code class="command">{}</code>)", Escaped(RerunCommand(card.rerun, id)));
  if (group.ids.size() > 1) {
    html += Format(R"(<details><summary class="note">All cases</summary>{}</details>)",
                   IdList(group.ids));
  }
  return html + Format("</div>{}</div></details>\n", Picture(example.map));
}

std::string Fold(std::string_view heading, const Scorecard& card,
                 std::span<const Scorecard::Group> groups) {
  if (groups.empty()) return "";
  std::string html = Format(R"(<details class="fold"><summary>{}: {} in {}</summary>)", heading,
                            Counted(CountCases(groups), "case"), Counted(groups.size(), "group"));
  for (const Scorecard::Group& group : groups) html += Section(card, group, /*open=*/false);
  return html + "</details>\n";
}

// Shows what a list of known failures does not expect.
std::string News(const Scorecard& card, const Failures& failures, size_t most_open) {
  const std::span fresh(failures.fresh);
  const size_t shown = std::min(fresh.size(), kMostAboveMatrix);
  std::string html;
  for (size_t i = 0; i < shown; ++i) html += Section(card, fresh[i], i < most_open);
  html += Fold("More new failures", card, fresh.subspan(shown)) +
          Fold("New refusals", card, failures.new_refusals);
  if (card.stale.empty()) return html;
  return html +
         Format(
             R"(<details class="fold" open><summary>The list of known failures is out of date</summary>{}</details>)",
             IdList(card.stale));
}

std::string Known(const Scorecard& card, const Failures& failures) {
  return Fold("Known failures", card, failures.known) +
         Fold("Known refusals", card, failures.known_refusals);
}

// Says in a sentence why the run ended as it did.
std::string Banner(const Scorecard& card, const Failures& failures) {
  std::vector<std::string> news;
  if (const size_t count = CountCases(failures.fresh))
    news.push_back(Counted(count, "new failure"));
  if (const size_t count = CountCases(failures.new_refusals))
    news.push_back(Counted(count, "new refusal"));
  if (!card.stale.empty()) news.emplace_back("the list of known failures is out of date");
  const size_t known = CountCases(failures.known) + CountCases(failures.known_refusals);
  if (news.empty()) {
    news.emplace_back(!card.as_expected ? "no case earned a pass, so this run shows nothing"
                      : known > 0       ? "nothing is new"
                                        : "every case passed");
  }
  return Format(R"(<p class="status {}"><b>{}:</b> {}{}.</p>)", card.as_expected ? "pass" : "wrong",
                card.as_expected ? "As expected" : "Failed", Join(news, ", "),
                known > 0 ? Format("; {} known", known) : "");
}

std::string Overview(const Scorecard& card) {
  return Format(R"(<p class="note">{}; {}</p><p>{}: {}</p>{})", Escaped(card.runtime.ToString()),
                Escaped(card.circumstances), Counted(card.all.total(), "case"), card.all.ToString(),
                Bar(card.all));
}

std::string OneRun(const Scorecard& card) {
  std::set<std::string> widths;
  for (const auto& [key, tally] : card.by_bits) widths.insert(key.second);
  std::vector<Column> columns;
  columns.reserve(widths.size());
  for (const std::string& bits : widths) {
    columns.push_back({bits + " bits", [&](const FeatureRow& f) {
                         return TallyAt(card.by_bits, std::pair(f, bits));
                       }});
  }
  std::vector<FeatureRow> features = FeaturesOf({&card, 1});
  std::erase_if(features, [](const FeatureRow& f) { return f.name == feature::kBits.name; });
  const Failures failures(card);
  std::string html = Banner(card, failures) + Overview(card);
  if (const std::string news = News(card, failures, kMostOpen); !news.empty())
    html += "<h2>New</h2>\n" + news;
  html += Matrices(features, columns);
  if (const std::string known = Known(card, failures); !known.empty())
    html += "<h2>Known</h2>\n" + known;
  if (card.not_reached.empty()) return html;
  return html + Format("<h2>Not reached</h2><p>{}.</p>", Escaped(Join(card.not_reached, "; ")));
}

std::string Scoreboard(std::span<const Scorecard> cards) {
  std::string overviews;
  std::string failures;
  std::vector<Column> columns;
  for (const Scorecard& card : cards) {
    overviews += Format("<h3>{}</h3>{}", Escaped(card.Title()), Overview(card));
    if (!card.groups.empty()) {
      const Failures of_card(card);
      failures += Format("<h2>{}: failures by cause</h2>\n{}{}", Escaped(card.Title()),
                         News(card, of_card, /*most_open=*/0), Known(card, of_card));
    }
    columns.push_back(
        {card.Title(), [&](const FeatureRow& f) { return TallyAt(card.features, f); }});
  }
  return overviews + Matrices(FeaturesOf(cards), columns) + failures;
}

}  // namespace

std::string HtmlReport(std::span<const Scorecard> cards) {
  const bool one = cards.size() == 1;
  return Format("{0}<title>nbits: {1}</title>\n<h1>{1}</h1>\n{2}</html>\n", kHead,
                one ? Escaped(cards[0].Title()) : "Scoreboard",
                one ? OneRun(cards[0]) : Scoreboard(cards));
}

}  // namespace nbits::conformance
