// The ECP5's block RAM and multiplier as Yosys uses them, with their pins gathered into buses.

// It starts as zeros. At a width of 36, A only writes and B only reads. A port that reads what the other is
// writing gets noise.
module block_ram #(parameter WIDTH = 18) (
    input CLKA, CEA, WEA, RSTA, CLKB, CEB, WEB, RSTB, input [13:0] ADA, ADB, input [17:0] DIA, DIB,
    output [17:0] DOA, DOB
);
    localparam LOW = $clog2(WIDTH - WIDTH / 9);
    reg [35:0] words[0:(16384 >> LOW) - 1];
    reg [35:0] read_a = 0, read_b = 0;
    initial for (integer at = 0; at < 16384 >> LOW; at++) words[at] = 0;

    function [35:0] mask(input enabled, input [13:0] address);
        mask = !enabled ? 0 : WIDTH < 18 ? (1 << WIDTH) - 1
            : {{9{address[3] && WIDTH == 36}}, {9{address[2] && WIDTH == 36}}, {9{address[1]}}, {9{address[0]}}};
    endfunction

    wire [13:0] a = ADA >> LOW, b = ADB >> LOW;
    wire clock = CLKA || CLKB; // a port that is not used has none
    reg [35:0] mask_a, mask_b;
    always @(posedge clock) begin
        mask_a = mask(CLKA && CEA && WEA, ADA);
        mask_b = mask(CLKB && CEB && WEB, ADB);
        if (CEA) read_a <= words[a] ^ (a == b ? mask_b & 36'h5A5A5A5A5 : 0);
        if (CEB) read_b <= words[b] ^ (a == b ? mask_a & 36'h5A5A5A5A5 : 0);
        if (mask_a) words[a] <= words[a] & ~mask_a | {DIB, DIA} & mask_a;
        if (mask_b) words[b] <= words[b] & ~mask_b | DIB & mask_b;
        if (RSTA || RSTB) $stop;
    end
    assign {DOB, DOA} = WIDTH == 36 ? read_b : {read_b[17:0], read_a[17:0]};
endmodule

module multiplier(input [17:0] A, B, input SIGNEDA, SIGNEDB, output [35:0] P);
    assign P = {{18{SIGNEDA && A[17]}}, A} * {{18{SIGNEDB && B[17]}}, B};
endmodule
