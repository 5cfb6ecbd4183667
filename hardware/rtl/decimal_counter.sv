// Counts in binary-coded decimal. Each digit of TOPS is the highest that its place reaches.
module decimal_counter #(
    parameter int DIGITS = 1,
    parameter logic [4*DIGITS-1:0] TOPS = 9
) (
    input logic clk,
    input logic counts,
    input logic loads,
    input logic [4*DIGITS-1:0] value,
    output logic [4*DIGITS-1:0] digits
);
  // It counts at most every other cycle, so the carries can be a cycle old.
  logic [DIGITS-1:0] is_top;

  always_ff @(posedge clk)
    for (int i = 0; i < DIGITS; i++) begin
      is_top[i] <= (loads ? value[4*i+:4] : digits[4*i+:4]) == TOPS[4*i+:4];
      if (loads) digits[4*i+:4] <= value[4*i+:4];
      else if (counts && &(is_top | {DIGITS{1'b1}} << i)) digits[4*i+:4] <= is_top[i] ? 4'd0 : digits[4*i+:4] + 4'd1;
    end
endmodule
