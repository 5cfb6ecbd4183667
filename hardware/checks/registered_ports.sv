// The trigger between two ranks of registers, so that place and route times every path through its ports.
module registered_ports (
    input logic clk,
    input logic [125:0] in_pins,
    output logic [114:0] out_pins
);
  logic [125:0] in;
  logic [114:0] out;

  always_ff @(posedge clk) {in, out_pins} <= {in_pins, out};

  tickwire_trigger trigger (
      .clk, .rst(in[0]), .rx_tdata(in[64:1]), .rx_tkeep(in[72:65]), .rx_tvalid(in[73]), .rx_tlast(in[74]),
      .rx_tuser(in[75]), .tx_tready(in[76]), .reg_address(in[91:77]), .reg_write(in[92]), .reg_write_data(in[124:93]),
      .reg_read(in[125]), .tx_tdata(out[63:0]), .tx_tkeep(out[71:64]), .tx_tvalid(out[72]), .tx_tlast(out[73]),
      .tx_tuser(out[74]), .reg_read_ack(out[75]), .reg_read_data(out[107:76]), .fired(out[108]),
      .fired_slot(out[114:109])
  );
endmodule
