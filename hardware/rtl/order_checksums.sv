// FIX's and TCP's checksums, from a slot's share and the session's. They are ready five cycles after the slot's.
module order_checksums (
    input logic clk,

    input logic [15:0] slot_tcp_sum,
    input logic [7:0] slot_fix_sum,
    input logic [3:0] is_odd,  // in the frame: the place of CheckSum, TransactTime, SendingTime and MsgSeqNum

    input logic [15:0] number_sums,
    input logic [15:0] moment_sums,
    input logic [7:0] digit_sum,
    input logic [16:0] tcp_sum,

    output logic [11:0] fix_digits,
    output logic [15:0] tcp_checksum
);
  function automatic logic [15:0] placed(input logic [15:0] sums, input logic odd);
    placed = odd ? {sums[7:0], sums[15:8]} : sums;
  endfunction

  function automatic logic [256*12-1:0] all_decimals(input int count);
    all_decimals = 0;
    for (int i = 0; i < count; i++) all_decimals[12*i+:12] = {4'(i / 100), 4'(i / 10 % 10), 4'(i % 10)};
  endfunction
  localparam logic [256*12-1:0] DECIMALS = all_decimals(256);

  logic [11:0] decimal[256];
  initial for (int i = 0; i < 256; i++) decimal[i] = DECIMALS[12*i+:12];

  logic [7:0] fix_sum;
  logic [15:0] of_digits, of_tail;
  logic [17:0] of_fixed, of_both;
  logic [16:0] folded, total;

  always_ff @(posedge clk) begin
    fix_sum <= slot_fix_sum + digit_sum;
    of_digits <= placed(number_sums, is_odd[0]) + placed(moment_sums, is_odd[1]) + placed(moment_sums, is_odd[2]);
    of_fixed <= 18'(slot_tcp_sum) + 18'(tcp_sum);

    fix_digits <= decimal[fix_sum];
    of_both <= of_fixed + 18'(of_digits);

    of_tail <= placed({8'(fix_digits[11:8]) + 8'(fix_digits[3:0]), 8'(fix_digits[7:4])}, is_odd[3]);
    folded <= 17'(of_both[15:0]) + 17'(of_both[17:16]);

    total <= folded + 17'(of_tail);

    tcp_checksum <= ~(total[15:0] + 16'(total[16]));
  end
endmodule
