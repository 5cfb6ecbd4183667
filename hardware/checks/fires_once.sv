// Whatever comes in on any port, for ever: a slot fires at most once for each grant, and no order leaves unfired.
module fires_once (
    input logic clk,
    input logic reset_again,
    input logic [74:0] rx,
    input logic tx_tready,
    input logic [14:0] reg_address,
    input logic reg_write,
    input logic [31:0] reg_write_data,
    input logic [5:0] any_slot,
    output logic is_broken
);
  logic has_begun = 0;
  logic [5:0] slot = 0;
  wire rst = !has_begun || reset_again;

  logic tx_tvalid, tx_tlast, tx_tuser, fired;
  logic [5:0] fired_slot;

  /* verilator lint_off PINCONNECTEMPTY */
  tickwire_trigger trigger (
      .clk, .rst, .rx_tdata(rx[63:0]), .rx_tkeep(rx[71:64]), .rx_tvalid(rx[72]), .rx_tlast(rx[73]), .rx_tuser(rx[74]),
      .tx_tdata(), .tx_tkeep(), .tx_tvalid, .tx_tlast, .tx_tuser, .tx_tready, .reg_address, .reg_write, .reg_write_data,
      .reg_read(1'b0), .reg_read_ack(), .reg_read_data(), .fired, .fired_slot
  );
  /* verilator lint_on PINCONNECTEMPTY */

  logic [1:0] granting;  // a write takes two cycles to arrive
  logic may_fire;
  logic [1:0] unsent;  // firings whose last word has not left
  wire fires = fired && fired_slot == slot;
  wire leaves = tx_tvalid && tx_tready && tx_tlast && !tx_tuser;

  always_ff @(posedge clk) begin
    has_begun <= 1;
    if (!has_begun) slot <= any_slot;
    granting <= {granting[0], reg_write && reg_address == {1'b1, slot, 8'd10} && reg_write_data[0]};
    may_fire <= granting[1] || may_fire && !fires;
    unsent <= unsent + 2'(fired) - 2'(leaves);
    if (rst) {granting, may_fire, unsent} <= 0;
  end

  assign is_broken = has_begun && (fires && !may_fire || leaves && unsent == 0);
endmodule
