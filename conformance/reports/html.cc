#include "conformance/reports/html.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <vector>

#include "conformance/reports/markup.h"

namespace nbits::conformance {
namespace {

constexpr size_t kMostIdsShown = 200;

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
section { display: flex; flex-wrap: wrap; gap: 1rem; border-left: 5px solid var(--c);
          background: #f6f8fa; padding: .5rem .8rem; margin: .6rem 0; }
section > div { flex: 1 1 24rem; min-width: 0; }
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

std::string Section(const Scorecard::Group& group) {
  std::string html = Format(R"(<section class="{0}"><div><p><b>{0}, {1}</b>{2}{3}</p>)",
                            Name(group.verdict), Counted(group.ids.size(), "case"),
                            group.cause.empty() ? "" : ": ", Escaped(group.cause));
  if (!group.commonality.empty()) html += Format("<p>{}</p>", Escaped(group.commonality));
  html += Format(
      R"(<p class="note"><code>{}</code>: {}</p><details><summary class="note">Cases</summary>)",
      Escaped(group.ids[0]), Escaped(OneLine(group.message, 400)));
  for (const std::string& id : group.ids | std::views::take(kMostIdsShown))
    html += Format("<code>{}</code><br>", Escaped(id));
  if (group.ids.size() > kMostIdsShown)
    html += Format("and {} more", group.ids.size() - kMostIdsShown);
  return html + Format("</details></div>{}</section>\n", Picture(group.map));
}

std::string Failures(const Scorecard& card, std::string_view heading) {
  if (card.groups.empty()) return "";
  return Format("<h2>{}</h2>\n{}", Escaped(heading),
                Join(card.groups | std::views::transform(Section), ""));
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
  return Overview(card) + Failures(card, "Failures by cause") + Matrices(features, columns);
}

std::string Scoreboard(std::span<const Scorecard> cards) {
  std::string overviews;
  std::string failures;
  std::vector<Column> columns;
  for (const Scorecard& card : cards) {
    overviews += Format("<h3>{}</h3>{}", Escaped(card.Title()), Overview(card));
    failures += Failures(card, card.Title() + ": failures by cause");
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
