// Yosys maps logic without knowing that block RAM is slow and far away, and so spends slack that the paths from
// it do not have. These stand on its pins during mapping, and are wires afterwards. Times are in picoseconds.
(* abc9_box *)
module from_block_ram(input A, output Y);
    assign Y = A;
    specify (A => Y) = 4500; endspecify
endmodule

(* abc9_box *)
module to_block_ram(input A, output Y);
    assign Y = A;
    specify (A => Y) = 1500; endspecify
endmodule
