// All the conditions. Their answers come two cycles after the tick's deciding word.
module slot_table (
    input logic clk,

    input logic writes,
    input logic [5:0] write_slot,
    input logic [2:0] write_register,
    input logic [31:0] write_value,

    input logic [63:0] word,
    input logic [7:0] word_is,

    output logic decides,
    output logic [63:0] is_met
);
  logic is_deciding;
  always_ff @(posedge clk) {decides, is_deciding} <= {is_deciding, word_is[7]};

  for (genvar i = 0; i < 8; i++) begin : each
    slot_bank bank (
        .clk, .writes(writes && write_slot[5:3] == i), .write_slot(write_slot[2:0]), .write_register, .write_value,
        .word, .tick_word_is(word_is), .is_met(is_met[8*i+:8])
    );
  end
endmodule
