/* How the page looks: light and dark, wide and narrow, and on paper. */
#include "trade/tools/report/sections.h"

/* Buys are red and sells green, as on these exchanges' screens. Their shapes differ too. */
static const char colours[] =
    ":root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --ink: #19202b; --soft: #5b6575;\n"
    "  --rule: #dde1e7; --faint: #f0f2f5; --break: #e6e9ee; --good: #17794a; --warning: #a36200; --bad: #c5221f;\n"
    "  --buy: #d92d20; --sell: #0b8f5a; --c0: #1d5fd0; --c1: #8a6d4b; --c2: #e08a00; --c3: #0f9d9a;\n"
    "  --c4: #8a55d6; --c5: #d6457f; --c6: #6f9a1c; --c7: #76808f; --c8: #2b8fb8 }\n"
    "@media screen and (prefers-color-scheme: dark) { :root { --page: #0e1218; --card: #171c25; --ink: #e5e9f0;\n"
    "  --soft: #9aa5b5; --rule: #303846; --faint: #1f2631; --break: #29313e; --good: #4cc38a; --warning: #f0b040;\n"
    "  --bad: #ff6b63; --buy: #ff6b63; --sell: #3ecf8e; --c0: #62a0ff; --c1: #c2a27c; --c2: #f5ad3d;\n"
    "  --c3: #35c9c4; --c4: #b28cf5; --c5: #f576a8; --c6: #a0c94a; --c7: #8d98a8; --c8: #5cc2e8 } }\n"
    ".c0 { --c: var(--c0) } .c1 { --c: var(--c1) } .c2 { --c: var(--c2) } .c3 { --c: var(--c3) }\n"
    ".c4 { --c: var(--c4) } .c5 { --c: var(--c5) } .c6 { --c: var(--c6) } .c7 { --c: var(--c7) }\n"
    ".c8 { --c: var(--c8) }\n"
    ".good { --c: var(--good) } .warning { --c: var(--warning) } .bad { --c: var(--bad) }\n"
    ".buy { --c: var(--buy) } .sell { --c: var(--sell) } .price, .dot { --c: var(--c7) }\n";

static const char layout[] =
    "* { box-sizing: border-box }\n"
    "body { font: 14px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--page); max-width: 1160px;\n"
    "  margin: 0 auto; padding: 28px 20px; font-variant-numeric: tabular-nums; overflow-wrap: anywhere }\n"
    "h1 { font-size: 26px; line-height: 1.25; margin: 2px 0 } h2 { font-size: 19px; margin: 0 0 4px }\n"
    "h3 { font-size: 14px; margin: 0 } p, dl, dd, ul { margin: 0 } p, small, dt { color: var(--soft) }\n"
    "small { font-size: 12px; font-weight: 400 } figure { margin: 22px 0 0; min-width: 0 }\n"
    "figure p { font-size: 12px } header { margin-bottom: 16px } code { font-size: 13px }\n"
    ".brand { color: var(--c0); font-size: 12px; font-weight: 700; letter-spacing: .08em; text-transform: uppercase }\n"
    "section, .notice, .tiles div { background: var(--card); border: 1px solid var(--rule); border-radius: 8px }\n"
    "section { padding: 20px 24px; margin-top: 16px }\n"
    ".notice { border-left: 4px solid var(--c); padding: 9px 16px; margin-bottom: 12px }\n"
    ".notice b { color: var(--c) } .notice.bad { border: 3px solid var(--c); font-size: 16px }\n"
    ".notice li { font-size: 13px }\n"
    ".tiles { display: grid; grid-template-columns: repeat(4, 1fr); gap: 12px } .tiles div { padding: 12px 16px }\n"
    ".tiles dt { font-size: 13px } .tiles b { display: block; font-size: 25px; line-height: 1.3 }\n"
    ".pair { display: grid; grid-template-columns: 1fr 1fr; gap: 0 32px }\n"
    ".scrolls { overflow-x: auto; margin-top: 20px }\n"
    "table { border-collapse: collapse; width: 100%; font-size: 13px; white-space: nowrap }\n"
    "th, td { padding: 5px 0 5px 16px; text-align: right; font-weight: inherit; border-bottom: 1px solid var(--rule) "
    "}\n"
    "th:first-child { text-align: left; padding-left: 0 } .heading { color: var(--soft); font-size: 12px }\n"
    ".total { font-weight: 700 } td.buy, td.sell { color: var(--c) }\n"
    ".long .scrolls { max-height: 440px; overflow-y: auto } .long td:last-child, .long th:last-child { padding-right: "
    "8px }\n"
    ".long .heading th { position: sticky; top: 0; background: var(--card) }\n"
    ".words, #refusals th:last-child { text-align: left; white-space: normal; min-width: 320px }\n"
    "#method dl { display: grid; grid-template-columns: max-content 1fr; gap: 6px 24px; margin-top: 10px }\n";

static const char charts[] =
    ".chart { position: relative; margin: 30px 14px 42px 56px } .chart:has(+ .chart) { margin-bottom: 34px }\n"
    ".pair .chart { margin-bottom: 28px } .pair .waterfall { margin: 10px 56px 24px 142px }\n"
    "svg { overflow: visible } .chart > svg { display: block; width: 100% }\n"
    "text { font-size: 11px; fill: var(--soft) } .level { text-anchor: end } .tick { text-anchor: middle }\n"
    ".day { font-weight: 700 } .waterfall g text { font-size: 12px; fill: var(--ink) }\n"
    ".grid { stroke: var(--rule) } .faint { stroke: var(--faint) } .zero { stroke: var(--c7) }\n"
    "rect.break { fill: var(--break) } .bar { fill: var(--c) }\n"
    ".chart path { fill: none; stroke: var(--c); stroke-width: 1.1; stroke-linejoin: round; stroke-linecap: round;\n"
    "  vector-effect: non-scaling-stroke }\n"
    ".chart .bold { stroke-width: 1.9 } .chart .lone { stroke-width: 7 }\n"
    ".chart .area { fill: var(--c0); opacity: .1; stroke: none }\n"
    "#buy, #sell, #dot { fill: var(--c) } #buy, #sell { stroke: var(--card); stroke-width: .6 }\n"
    ".shapes { position: absolute }\n"
    ".key { color: var(--ink); margin-right: 14px; white-space: nowrap }\n"
    ".key::before { content: ''; display: inline-block; vertical-align: middle; width: 14px; height: 3px;\n"
    "  margin-right: 6px; background: var(--c) }\n"
    ".key.dot::before { width: 5px; height: 5px; border-radius: 50% }\n"
    ".key.break::before { width: 8px; height: 13px; background: var(--break) }\n"
    ".key.buy::before { width: 9px; height: 8px; clip-path: polygon(50% 0, 100% 100%, 0 100%) }\n"
    ".key.sell::before { width: 9px; height: 8px; clip-path: polygon(0 0, 100% 0, 50% 100%) }\n"
    ".tips { position: absolute; top: 0; width: 100%; display: flex } .tips i { flex: 1; position: relative }\n"
    ".tips i:hover { background: #8893a533 }\n"
    ".tips i:hover::after { content: attr(data-tip); position: absolute; top: 4px; left: calc(100% + 6px);\n"
    "  z-index: 1; white-space: pre; pointer-events: none; font-size: 12px; font-style: normal; padding: 6px 10px;\n"
    "  border-radius: 6px; color: var(--card); background: var(--ink) }\n"
    ".tips i:nth-child(n + 31):hover::after { left: auto; right: calc(100% + 6px) }\n";

static const char media[] =
    "@media screen and (max-width: 900px) { .pair { grid-template-columns: 1fr } .tiles b { font-size: 20px } }\n"
    "@media screen and (max-width: 680px) { body { padding: 16px 8px } section { padding: 14px 12px }\n"
    "  h1 { font-size: 20px } .tiles { grid-template-columns: 1fr 1fr; gap: 8px } .tiles div { padding: 10px 12px }\n"
    "  .tiles b { font-size: 18px } .minor { display: none } #method dl { grid-template-columns: 1fr; gap: 0 }\n"
    "  #method dd { margin-bottom: 8px } #buy, #sell, #dot { transform: scale(.6) } .tips i { position: static }\n"
    "  .tips i:nth-child(n):hover::after { left: 0; right: auto } }\n"
    "@page { margin: 12mm }\n"
    "@media print { * { print-color-adjust: exact; -webkit-print-color-adjust: exact }\n"
    "  body { background: none; padding: 0; zoom: .7; max-width: none } .tips { display: none }\n"
    "  section { border: 0; padding: 12px 4px 0 } .scrolls, .long .scrolls { overflow: visible; max-height: none }\n"
    "  figure, .pair, table, #method { break-inside: avoid } h2, h2 + p { break-after: avoid } }\n";

void page_put_style(FILE *out)
{
    fprintf(out, "<style>\n%s%s%s%s</style>\n", colours, layout, charts, media);
}

void page_put_shapes(FILE *out)
{
    fputs("<svg class='shapes' width='0' height='0' aria-hidden='true'><defs>"
          "<path id='buy' class='buy' d='M0-5l4.5 8h-9z'/><path id='sell' class='sell' d='M0 5l4.5-8h-9z'/>"
          "<circle id='dot' class='dot' r='2'/></defs></svg>\n",
          out);
}
