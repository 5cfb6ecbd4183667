// What differs from one order to the next, with its share of the checksums, worked out before any tick asks for it.
module session_stamp (
    input logic clk,

    input logic [39:0] next_number,  // MsgSeqNum's ten digits
    input logic [67:0] now,
    input logic [31:0] next_seq,
    input logic [31:0] next_ack,
    input logic [15:0] next_window,
    input logic changes,  // one of those does at this edge
    input logic outdates,  // and the old stamp must not be used again
    input logic is_in_use,

    output logic is_fresh,
    output logic [39:0] number,
    output logic [67:0] moment,
    output logic [31:0] seq,
    output logic [31:0] ack,
    output logic [15:0] window,
    output logic [15:0] number_sums,  // of the digits at even places in the text, and then of those at odd ones
    output logic [15:0] moment_sums,
    output logic [7:0] digit_sum,  // of the number, and of the time twice
    output logic [16:0] tcp_sum
);
  function automatic logic [7:0] sum_of(input logic [19:0] digits);
    sum_of = 8'(digits[3:0]) + 8'(digits[7:4]) + 8'(digits[11:8]) + 8'(digits[15:12]) + 8'(digits[19:16]);
  endfunction

  // Every second digit, from the lowest.
  function automatic logic [19:0] alternate(input logic [39:0] digits);
    for (int i = 0; i < 5; i++) alternate[4*i+:4] = digits[8*i+:4];
  endfunction

  logic [7:0] number_even, number_odd, date_even, date_odd, clock_even, clock_odd, now_even, now_odd;
  logic [7:0] number_total, total;
  logic [18:0] seq_sum, ack_sum, both_sums;
  logic [16:0] folded;
  logic [2:0] calm;  // for how many cycles nothing has changed

  always_ff @(posedge clk) begin
    number_even <= sum_of(alternate(next_number >> 4));
    number_odd <= sum_of(alternate(next_number));
    date_even <= sum_of(alternate(40'(now[67:40])));
    date_odd <= sum_of(alternate(40'(now[67:36])));
    clock_even <= sum_of({now[31:24], now[15:8], now[3:0]});  // "-HH:MM:SS.sss" starts at an even place
    clock_odd <= sum_of({4'd0, now[35:32], now[23:16], now[7:4]});
    seq_sum <= 19'(next_seq[31:16]) + 19'(next_seq[15:0]);
    ack_sum <= 19'(next_ack[31:16]) + 19'(next_ack[15:0]) + 19'(next_window);

    now_even <= date_even + clock_even;
    now_odd <= date_odd + clock_odd;
    number_total <= number_even + number_odd;
    both_sums <= seq_sum + ack_sum;

    total <= number_total + (now_even << 1) + (now_odd << 1);
    folded <= 17'(both_sums[15:0]) + 17'(both_sums[18:16]);

    calm <= changes ? 3'd0 : {calm[1:0], 1'b1};
    if (calm[2] && !is_in_use) begin
      {number, moment, seq, ack, window} <= {next_number, now, next_seq, next_ack, next_window};
      {number_sums, moment_sums} <= {number_even, number_odd, now_even, now_odd};
      {digit_sum, tcp_sum} <= {total, folded};
      is_fresh <= 1;
    end
    if (outdates) is_fresh <= 0;
  end
endmodule
