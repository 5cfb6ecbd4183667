// Sends a slot's frame with the stamp filled in. It starts before the tick's frame has been judged, and spoils its own
// last word unless that frame was good and the grant still stands.
module order_writer (
    input logic clk,
    input logic rst,

    input logic touches,
    input logic [5:0] write_slot,
    input logic [7:0] write_register,
    input logic [31:0] write_value,
    input logic [127:0] head,  // the first two words, which are the same in every slot and so need no memory's time

    input logic starts,  // if it is not busy
    input logic [5:0] candidate,
    input logic is_undecided,
    input logic is_due,
    output logic is_busy,
    output logic [5:0] slot,
    output logic fired,
    output logic [8:0] payload_size,

    input logic [39:0] number,
    input logic [67:0] moment,
    input logic [31:0] seq,
    input logic [31:0] ack,
    input logic [15:0] window,
    input logic [15:0] number_sums,
    input logic [15:0] moment_sums,
    input logic [7:0] digit_sum,
    input logic [16:0] tcp_sum,

    output logic [63:0] data,
    output logic [7:0] keep,
    output logic valid,
    output logic last,
    output logic is_spoiled,
    input logic ready
);
  localparam logic [7:0] SUMS = 8, SIZE = 9;
  localparam logic [8:0] HEAD_BYTES = 54;

  logic [31:0] lows[4096], highs[4096];
  logic [27:0] all_sums[64], sums;
  logic [8:0] all_sizes[64], size;

  always_ff @(posedge clk) begin
    if (touches && write_register[7] && !write_register[0]) lows[{write_slot, write_register[6:1]}] <= write_value;
    if (touches && write_register[7] && write_register[0]) highs[{write_slot, write_register[6:1]}] <= write_value;
    if (touches && write_register == SUMS) all_sums[write_slot] <= write_value[27:0];
    if (touches && write_register == SIZE) all_sizes[write_slot] <= write_value[8:0];
    sums <= all_sums[slot];
    size <= all_sizes[slot];
  end

  logic [11:0] fix_digits;
  logic [15:0] tcp_checksum;
  order_checksums checksums (
      .clk, .slot_tcp_sum(sums[15:0]), .slot_fix_sum(sums[23:16]), .is_odd(sums[27:24]), .number_sums, .moment_sums,
      .digit_sum, .tcp_sum, .fix_digits, .tcp_checksum
  );

  logic [7:0] at;  // one-hot in the headers, and then it stays at the top
  logic [5:0] ahead, last_ahead;  // the word that is being fetched, which is two past the one that is being made
  logic [7:0] last_keep;
  logic [63:0] fetched, body;
  logic [1:0] was_busy;
  logic is_last, is_void;

  wire steps = is_busy && ready && !(is_last && is_undecided);
  wire is_allowed = is_due && !is_void;

  always_ff @(posedge clk) begin
    last_ahead <= size[8:3] + 6'(size[2:0] != 0);
    last_keep <= size[2:0] == 0 ? 8'hff : ~(8'hff << size[2:0]);
    payload_size <= size - HEAD_BYTES;
    was_busy <= is_busy ? {was_busy[0], 1'b1} : 2'd0;
    is_void <= is_busy && (is_void || touches && write_slot == slot || was_busy[1] && !is_undecided && !is_due);
    fired <= steps && is_last && is_allowed;
    if (!is_busy) begin
      {is_busy, at, ahead, is_last} <= {starts, 8'd1, 6'd2, 1'b0};
      slot <= candidate;
    end else if (steps) begin
      at <= {at[7] || at[6], at[5:0], 1'b0};
      ahead <= ahead + 6'd1;
      is_last <= at[7] && ahead == last_ahead;
      is_busy <= !is_last;
    end
    if (steps) {fetched, body} <= {highs[{slot, ahead}], lows[{slot, ahead}], fetched};
    if (rst) {is_busy, fired} <= 0;
  end

  // In the message, a byte with its top bit set stands for one of these.
  wire [127:0] digits = {8'd0, fix_digits, number, moment};
  logic [63:0] filled, header;

  always_comb begin
    for (int i = 0; i < 8; i++) filled[8*i+:8] = body[8*i+7] ? {4'h3, digits[{body[8*i+:5], 2'd0}+:4]} : body[8*i+:8];
    header = at[0] ? head[63:0] : at[1] ? head[127:64] : body;
    if (at[4]) header[63:48] = {seq[23:16], seq[31:24]};
    if (at[5]) header[47:0] = {ack[7:0], ack[15:8], ack[23:16], ack[31:24], seq[7:0], seq[15:8]};
    if (at[6]) header[31:0] = {tcp_checksum[7:0], tcp_checksum[15:8], window[7:0], window[15:8]};
  end

  // The changed bit breaks both checksums, should a MAC ignore tuser.
  wire spoils = is_last && !is_allowed;

  always_ff @(posedge clk) begin
    if (ready) begin
      data <= (at[7] ? filled : header) ^ 64'(spoils) << 6;
      {keep, valid, last, is_spoiled} <= {is_last ? last_keep : 8'hff, steps, is_last, spoils};
    end
    if (rst) valid <= 0;
  end
endmodule
