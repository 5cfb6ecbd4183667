// Reads Ethernet, IPv4, UDP and one tw_tick. It hands on the tick's words as they come, and then judges the frame.
module tick_parser (
    input logic clk,
    input logic rst,

    input logic [63:0] rx_tdata,
    input logic [7:0] rx_tkeep,
    input logic rx_tvalid,
    input logic rx_tlast,
    input logic rx_tuser,

    input logic [31:0] group,  // these two have their first byte lowest
    input logic [15:0] port,

    output logic begins,  // a frame does
    output logic [63:0] word,  // of the tick
    output logic [7:0] word_is,  // a bit for each of its first eight, the last of which decides
    output logic judged,
    output logic is_good
);
  localparam int LAST_WORD = 36;  // of 290 bytes
  localparam int TICK_WORD = 6;  // the one that completes the tick's first
  localparam int CHECK_CYCLES = 4;  // from `is_sound` to the checksums' answers

  logic [63:0] data;
  logic [47:0] earlier;
  logic [7:0] keep;
  logic valid, last, is_damaged;
  logic [LAST_WORD:0] at;  // one-hot, and all zero in a frame that is too long

  always_ff @(posedge clk) begin
    {data, keep, last, is_damaged} <= {rx_tdata, rx_tkeep, rx_tlast, rx_tuser};
    valid <= rx_tvalid && !rst;
    if (valid) earlier <= data[63:16];
    if (valid) at <= last ? 1 : at << 1;
    if (rst) at <= 1;
  end

  logic [7:0] faults;
  logic ends, is_sound, has_no_checksum;
  logic [63:0] ip_lanes, udp_lanes;

  assign word = {data[15:0], earlier};
  assign word_is = {is_sound, 7'h7f} & at[TICK_WORD+:8] & {8{valid}};

  always_ff @(posedge clk) begin
    begins <= valid && at[0];
    ends <= valid && last && !rst;
    faults <= {8{valid}} & {
      at[1] && data[55:32] != 24'h45_0008,  // IPv4 with no options
      at[2] && (data[15:0] != 16'h1401 || data[63:56] != 8'd17),  // 276 bytes of UDP
      at[2] && (data[37:32] != 0 || data[47:40] != 0),  // no fragment
      at[3] && data[63:48] != group[15:0],
      at[4] && (data[15:0] != group[31:16] || data[63:32] != {16'h0001, port}),
      at[TICK_WORD+2] && word[63],  // a time before 1970
      at[TICK_WORD+3] && word[32],  // TW_TICK_STALE
      is_damaged || last != at[LAST_WORD] || keep != (last ? 8'h03 : 8'hff)
    };
    is_sound <= (begins || is_sound) && faults == 0;
    if (valid && at[5]) has_no_checksum <= data[15:0] == 0;
    ip_lanes <= data & {64{valid}} & {{16{|at[3:1]}}, {32{|at[3:2]}}, {16{|at[4:2]}}};
    udp_lanes <= data & {64{valid}} & {{48{at[2:0] == 0 && !at[LAST_WORD]}}, {16{at[3:0] == 0}}};
  end

  logic ip_is_right, udp_is_right;
  logic [CHECK_CYCLES:0] ended;
  logic [CHECK_CYCLES-1:0] was_sound, was_unchecked;

  checksum_check ip (.clk, .restart(begins), .lanes(ip_lanes), .is_right(ip_is_right));
  checksum_check #(.EXTRA(16'h1101)) udp (.clk, .restart(begins), .lanes(udp_lanes), .is_right(udp_is_right));

  always_ff @(posedge clk) begin
    ended <= rst ? 0 : {ended[CHECK_CYCLES-1:0], ends};
    was_sound <= {was_sound[CHECK_CYCLES-2:0], is_sound};
    was_unchecked <= {was_unchecked[CHECK_CYCLES-2:0], has_no_checksum};
    judged <= ended[CHECK_CYCLES];
    is_good <= ended[CHECK_CYCLES] && was_sound[CHECK_CYCLES-1] && ip_is_right &&
        (udp_is_right || was_unchecked[CHECK_CYCLES-1]);
  end
endmodule
