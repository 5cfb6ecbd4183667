// Adds up a frame's 16-bit lanes, and says five cycles after each word whether they are a right Internet checksum.
module checksum_check #(
    parameter logic [15:0] EXTRA = 0  // of a pseudo-header, with its first byte lowest
) (
    input logic clk,
    input logic restart,
    input logic [63:0] lanes,  // zero where they do not count
    output logic is_right
);
  logic [21:0] sum0, sum1, sum2, sum3;
  logic [22:0] low, high;
  logic [23:0] total;
  logic [16:0] folded;

  always_ff @(posedge clk) begin
    sum0 <= (restart ? 22'(EXTRA) : sum0) + 22'(lanes[15:0]);
    sum1 <= (restart ? 22'd0 : sum1) + 22'(lanes[31:16]);
    sum2 <= (restart ? 22'd0 : sum2) + 22'(lanes[47:32]);
    sum3 <= (restart ? 22'd0 : sum3) + 22'(lanes[63:48]);
    low <= 23'(sum0) + 23'(sum1);
    high <= 23'(sum2) + 23'(sum3);
    total <= 24'(low) + 24'(high);
    folded <= 17'(total[15:0]) + 17'(total[23:16]);
    is_right <= folded == 17'h0ffff;
  end
endmodule
