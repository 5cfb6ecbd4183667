// What may be sent. A grant is spent by firing, and is taken away by any write to its slot.
module grants (
    input logic clk,
    input logic rst,

    input logic touches,  // software writes to a slot
    input logic gives,  // and that write is a grant
    input logic [5:0] touched_slot,

    input logic begins,
    input logic decides,
    input logic [63:0] is_met,
    input logic judged,
    input logic is_good,

    output logic has_candidate,
    output logic [5:0] candidate,

    input logic [5:0] slot,  // that is being sent
    input logic fired,
    output logic is_undecided,  // these two are two cycles old
    output logic is_due
);
  logic [63:0] granted;
  logic [63:0] watching;  // granted since before this frame began
  logic [63:0] hit;  // by a frame that has yet to be judged
  logic [63:0] due;  // by one that was good

  wire [63:0] touched = 64'(touches) << touched_slot;
  wire [63:0] kept = ~(touched | 64'(fired) << slot);

  always_ff @(posedge clk) begin
    granted <= granted & kept | (gives ? touched : 0);
    watching <= (begins ? granted : watching) & kept;
    hit <= (decides ? is_met & watching : judged ? 0 : hit) & kept;
    due <= (is_good ? due | hit : due) & kept;
    if (rst) {granted, watching, hit, due} <= 0;
  end

  function automatic logic [2:0] lowest(input logic [7:0] bits);
    lowest = 0;
    for (int i = 7; i >= 0; i--) if (bits[i]) lowest = 3'(i);
  endfunction

  wire [63:0] wanted = hit | due;
  logic [7:0] bank_wants, bank_hit, bank_due;
  logic [23:0] bank_firsts;

  always_ff @(posedge clk) begin
    for (int i = 0; i < 8; i++) begin
      bank_wants[i] <= wanted[8*i+:8] != 0;
      bank_firsts[3*i+:3] <= lowest(wanted[8*i+:8]);
      bank_hit[i] <= hit[{3'(i), slot[2:0]}];
      bank_due[i] <= due[{3'(i), slot[2:0]}];
    end
    is_undecided <= bank_hit[slot[5:3]] && !bank_due[slot[5:3]];
    is_due <= bank_due[slot[5:3]];
  end

  assign has_candidate = bank_wants != 0;
  always_comb begin
    candidate = 0;
    for (int i = 7; i >= 0; i--) if (bank_wants[i]) candidate = {3'(i), bank_firsts[3*i+:3]};
  end
endmodule
