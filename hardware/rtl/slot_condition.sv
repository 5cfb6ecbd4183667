// One slot's condition, and whether the tick that is passing meets it.
module slot_condition (
    input logic clk,

    input logic [7:0] written,  // a bit for each of its registers
    input logic [31:0] value,

    // The tick's word and lots come inverted, so that each comparison is a carry chain and nothing more.
    input logic [63:0] not_word,
    input logic [7:0] word_is,
    input logic [2:0] has_price,  // as in `watches`: above 0, and below 2^40
    input logic [15:0] not_bid_lots,
    input logic [15:0] not_ask_lots,

    output logic is_met
);
  logic [127:0] symbol;
  logic [39:0] threshold;
  logic [42:0] expiry;
  logic [15:0] least_lots;
  logic [2:0] watches;  // the ask, the bid or the last price
  logic wants_below, sizes_ask;

  always_ff @(posedge clk) begin
    if (written[0]) symbol[31:0] <= value;
    if (written[1]) symbol[63:32] <= value;
    if (written[2]) symbol[95:64] <= value;
    if (written[3]) symbol[127:96] <= value;
    if (written[4]) threshold[31:0] <= value;
    if (written[5]) {least_lots, sizes_ask, wants_below, watches, threshold[39:32]} <= {value[31:16], value[12:0]};
    if (written[6]) expiry[31:0] <= value;
    if (written[7]) expiry[42:32] <= value[10:0];
  end

  logic starts_alike, ends_alike, is_in_time, is_below, is_short;

  wire [43:0] by_time = {1'b0, expiry} + {1'b0, not_word[62:20]};
  wire [40:0] by_price = {1'b0, threshold} + {1'b0, not_word[39:0]};
  wire [16:0] by_lots = {1'b0, least_lots} + {1'b0, sizes_ask ? not_ask_lots : not_bid_lots};

  always_ff @(posedge clk) begin
    if (word_is[0]) starts_alike <= ~not_word == symbol[63:0];
    if (word_is[1]) ends_alike <= ~not_word == symbol[127:64];
    if (word_is[2]) is_in_time <= by_time[43];
    if ((word_is[6:4] & watches) != 0) is_below <= by_price[40];
    if (word_is[7]) is_short <= by_lots[16];
  end

  assign is_met = starts_alike && ends_alike && is_in_time && (has_price & watches) != 0 &&
      is_below == wants_below && !is_short;

  wire unused = &{word_is[3], by_time[42:0], by_price[39:0], by_lots[15:0]};
endmodule
