// One stage of a stream in which every output, `in_ready` too, comes from a register.
module stream_register #(
    parameter int WIDTH = 1
) (
    input logic clk,
    input logic rst,
    input logic [WIDTH-1:0] in_data,
    input logic in_valid,
    output logic in_ready,
    output logic [WIDTH-1:0] out_data,
    output logic out_valid,
    input logic out_ready
);
  logic [WIDTH-1:0] spare;  // in use while `in_ready` is low

  always_ff @(posedge clk) begin
    if (in_ready) spare <= in_data;
    if (out_ready || !out_valid) begin
      {out_data, out_valid} <= in_ready ? {in_data, in_valid} : {spare, 1'b1};
      in_ready <= 1;
    end else if (in_valid) in_ready <= 0;
    if (rst) {out_valid, in_ready} <= 2'b01;
  end
endmodule
