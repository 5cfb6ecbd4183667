// Eight slots' conditions. Each bank has its own copy of what they all read, so no wire has to reach every slot.
(* keep_hierarchy *)
module slot_bank (
    input logic clk,

    input logic writes,
    input logic [2:0] write_slot,
    input logic [2:0] write_register,
    input logic [31:0] write_value,

    input logic [63:0] word,
    input logic [7:0] tick_word_is,

    output logic [7:0] is_met
);
  function automatic logic [15:0] lots_of(input logic [31:0] count);
    lots_of = count[31] ? 16'd0 : count[30:16] != 0 ? 16'hffff : count[15:0];
  endfunction

  logic [63:0] not_word;
  logic [31:0] value;
  logic [15:0] not_bid_lots, not_ask_lots;
  logic [7:0] word_is, slots, registers;
  logic [2:0] has_price;

  always_ff @(posedge clk) begin
    {not_word, word_is} <= {~word, tick_word_is};
    {not_bid_lots, not_ask_lots} <= ~{lots_of(word[31:0]), lots_of(word[63:32])};
    for (int i = 0; i < 3; i++) if (word_is[4+i]) has_price[i] <= &not_word[63:40] && !(&not_word[39:0]);
    slots <= 8'(writes) << write_slot;
    registers <= 8'd1 << write_register;
    value <= write_value;
  end

  for (genvar i = 0; i < 8; i++) begin : each
    slot_condition slot (
        .clk, .written(slots[i] ? registers : 8'd0), .value, .not_word, .word_is, .has_price, .not_bid_lots,
        .not_ask_lots, .is_met(is_met[i])
    );
  end
endmodule
