// UTC, as the digits YYYYMMDDHHMMSSsss. Software sets the date, so the clock stops at the day's last millisecond.
module wall_clock (
    input logic clk,
    input logic [19:0] cycles_per_ms,  // at least 4; 0 stops it
    input logic sets,
    input logic [67:0] value,
    output logic [67:0] digits,
    output logic ticks
);
  logic [19:0] left;
  logic [31:0] date;
  logic [35:0] time_of_day;
  logic is_day_over;

  always_ff @(posedge clk) begin
    left <= sets || left <= 1 ? cycles_per_ms : left - 20'd1;
    is_day_over <= time_of_day == 36'h23_59_59_999;
    ticks <= left == 1 && !is_day_over && !sets;
    if (sets) date <= value[67:36];
  end

  decimal_counter #(.DIGITS(9), .TOPS(36'h99_59_59_999)) counter (
      .clk, .counts(ticks), .loads(sets), .value(value[35:0]), .digits(time_of_day)
  );
  assign digits = {date, time_of_day};
endmodule
