// Which slots have fired, in order, and at what time of day. From that software can make the same bytes again.
module firing_queue (
    input logic clk,
    input logic rst,
    input logic adds,
    input logic [41:0] firing,
    input logic drops,
    output logic has_any,
    output logic [41:0] oldest
);
  (* ram_style = "block" *) logic [41:0] firings[64];
  logic [41:0] fetched;
  logic has_fetched;
  logic [6:0] first, next;

  always_ff @(posedge clk) begin
    if (adds) firings[next[5:0]] <= firing;
    next <= rst ? 0 : next + 7'(adds);
    first <= rst ? 0 : first + 7'(drops && has_any);
    {has_fetched, has_any} <= drops || rst ? 2'd0 : {first != next, has_fetched};
    {fetched, oldest} <= {firings[first[5:0]], fetched};
  end
endmodule
