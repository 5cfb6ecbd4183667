// The trigger for armed orders: ticks in, and one TCP connection's orders out. docs/hardware.md has the registers.
module tickwire_trigger (
    input logic clk,
    input logic rst,

    // A copy of all that the MAC receives, with no FCS. It is always ready. tuser marks a damaged frame.
    input logic [63:0] rx_tdata,
    input logic [7:0] rx_tkeep,
    input logic rx_tvalid,
    input logic rx_tlast,
    input logic rx_tuser,

    // tuser, with tlast, asks the MAC to spoil the frame.
    output logic [63:0] tx_tdata,
    output logic [7:0] tx_tkeep,
    output logic tx_tvalid,
    output logic tx_tlast,
    output logic tx_tuser,
    input logic tx_tready,

    // The address counts 32-bit words. A write takes one cycle, and a read waits for its acknowledgement.
    input logic [14:0] reg_address,
    input logic reg_write,
    input logic [31:0] reg_write_data,
    input logic reg_read,
    output logic reg_read_ack,
    output logic [31:0] reg_read_data,

    output logic fired,  // for one cycle: an interrupt
    output logic [5:0] fired_slot
);
  localparam logic [31:0] VERSION = 32'h5457_0001;
  localparam int GROUP = 1, PORT = 2, HEAD = 4, SEQ = 8, ACK = 9, WINDOW = 10, NUMBER_HIGH = 11, NUMBER = 12;
  localparam int CREDIT = 13, CYCLES_PER_MS = 14, DATE = 15, MILLISECOND = 16, SECOND = 17, NEXT_FIRING = 18;
  localparam logic [4:0] STATUS = 19, FIRING = 20, FIRING_SECOND = 21;
  localparam logic [7:0] GRANT = 10;

  logic [14:0] address;
  logic [31:0] early_value, value;
  logic writes, touches, gives, conditions;
  logic [5:0] write_slot;
  logic [7:0] write_register;
  logic [NEXT_FIRING:0] written;

  always_ff @(posedge clk) begin
    {address, early_value, writes} <= {reg_address, reg_write_data, reg_write && !rst};
    {write_slot, write_register, value} <= {address[13:0], early_value};
    touches <= writes && address[14] && !rst;
    gives <= address[7:0] == GRANT && early_value[0];
    conditions <= writes && address[14] && address[7:3] == 0;
    written <= writes && address[14:5] == 0 ? 1 << address[4:0] : 0;
  end

  logic [127:0] head;
  logic [31:0] group, next_seq, next_ack, date;
  logic [15:0] port, next_window;
  logic [19:0] cycles_per_ms;
  logic [11:0] millisecond;
  logic [8:0] payload_size;
  logic [7:0] number_high;
  logic [6:0] credit;
  logic has_credit;

  always_ff @(posedge clk) begin
    if (written[GROUP]) group <= value;
    if (written[PORT]) port <= value[15:0];
    for (int i = 0; i < 4; i++) if (written[HEAD+i]) head[32*i+:32] <= value;
    if (written[SEQ]) next_seq <= value;
    else if (fired) next_seq <= next_seq + 32'(payload_size);
    if (written[ACK]) next_ack <= value;
    if (written[WINDOW]) next_window <= value[15:0];
    if (written[NUMBER_HIGH]) number_high <= value[7:0];
    if (written[CREDIT]) credit <= value[6:0];
    else if (fired && has_credit) credit <= credit - 7'd1;
    has_credit <= credit != 0 && !written[CREDIT];
    if (written[CYCLES_PER_MS]) cycles_per_ms <= value[19:0];
    if (written[DATE]) date <= value;
    if (written[MILLISECOND]) millisecond <= value[11:0];
    if (rst) {credit, has_credit, cycles_per_ms} <= 0;
  end

  logic [63:0] word, is_met;
  logic [7:0] word_is;
  logic [5:0] candidate;
  logic begins, decides, judged, is_good, has_candidate, is_undecided, is_due;

  tick_parser parser (
      .clk, .rst, .rx_tdata, .rx_tkeep, .rx_tvalid, .rx_tlast, .rx_tuser, .group, .port, .begins, .word, .word_is,
      .judged, .is_good
  );
  slot_table slots (
      .clk, .writes(conditions), .write_slot, .write_register(write_register[2:0]), .write_value(value), .word,
      .word_is, .decides, .is_met
  );
  grants permits (
      .clk, .rst, .touches, .gives, .touched_slot(write_slot), .begins, .decides, .is_met, .judged, .is_good,
      .has_candidate, .candidate, .slot(fired_slot), .fired, .is_undecided, .is_due
  );

  logic [67:0] now, moment;
  logic [39:0] next_number, number;
  logic [31:0] seq, ack;
  logic [16:0] tcp_sum;
  logic [15:0] window, number_sums, moment_sums;
  logic [7:0] digit_sum;
  logic ticks, is_fresh, is_busy;
  wire outdates = rst || fired || written[SEQ] || written[NUMBER];

  wall_clock clock (
      .clk, .cycles_per_ms, .sets(written[SECOND]), .value({date, value[23:0], millisecond}), .digits(now), .ticks
  );
  decimal_counter #(.DIGITS(10), .TOPS(40'h99999_99999)) numbers (
      .clk, .counts(fired), .loads(written[NUMBER]), .value({number_high, value}), .digits(next_number)
  );
  session_stamp stamp (
      .clk, .next_number, .now, .next_seq, .next_ack, .next_window, .outdates,
      .changes(outdates || ticks || written[SECOND] || written[ACK] || written[WINDOW]), .is_in_use(is_busy), .is_fresh,
      .number, .moment, .seq, .ack, .window, .number_sums, .moment_sums, .digit_sum, .tcp_sum
  );

  logic [63:0] data;
  logic [7:0] keep;
  logic valid, last, is_spoiled, ready;

  order_writer writer (
      .clk, .rst, .touches, .write_slot, .write_register, .write_value(value), .head,
      .starts(has_candidate && has_credit && is_fresh && !fired), .candidate, .is_undecided, .is_due, .is_busy,
      .slot(fired_slot), .fired, .payload_size, .number, .moment, .seq, .ack, .window, .number_sums, .moment_sums,
      .digit_sum, .tcp_sum, .data, .keep, .valid, .last, .is_spoiled, .ready
  );
  stream_register #(.WIDTH(74)) out (
      .clk, .rst, .in_data({data, keep, last, is_spoiled}), .in_valid(valid), .in_ready(ready),
      .out_data({tx_tdata, tx_tkeep, tx_tlast, tx_tuser}), .out_valid(tx_tvalid), .out_ready(tx_tready)
  );

  logic [41:0] firing;
  logic has_firing;

  firing_queue queue (
      .clk, .rst, .adds(fired), .firing({fired_slot, moment[35:0]}), .drops(written[NEXT_FIRING]), .has_any(has_firing),
      .oldest(firing)
  );

  // A read is slow enough to see all that an earlier write has done, or has come too late to stop.
  logic [6:0] reading;
  logic [4:0] read_register;

  always_ff @(posedge clk) begin
    {reg_read_ack, reading} <= rst ? 8'd0 : {reading, reg_read};
    if (reading[0]) read_register <= address[4:0];
    case (read_register)
      STATUS: reg_read_data <= {30'd0, has_candidate, is_busy || valid || tx_tvalid};
      FIRING: reg_read_data <= {has_firing, 9'd0, firing[41:36], 4'd0, firing[11:0]};
      FIRING_SECOND: reg_read_data <= {8'd0, firing[35:12]};
      default: reg_read_data <= VERSION;
    endcase
  end

  wire unused = written[0] || written[3];
endmodule
