// The ECP5's cells that the top level uses, as far as it uses them.

// With no time in the model, the harness drives the oscillator's pin at the PLL's output frequency.
module EHXPLLL #(parameter CLKI_DIV = 1, CLKFB_DIV = 1, CLKOP_DIV = 1, CLKOP_CPHASE = 0, CLKOP_ENABLE = "",
    FEEDBK_PATH = "") (
    input CLKI, CLKFB, RST, STDBY, PHASESEL0, PHASESEL1, PHASEDIR, PHASESTEP, PHASELOADREG, PLLWAKESYNC, ENCLKOP,
    output CLKOP, LOCK
);
    reg [7:0] settling = 0;
    always @(posedge CLKFB) settling <= RST || STDBY ? 0 : settling + !LOCK;
    assign CLKOP = CLKI;
    assign LOCK = settling[7];
endmodule

module TRELLIS_FF #(parameter GSR = "", CEMUX = "", CLKMUX = "CLK", REGSET = "RESET") (
    input CLK, LSR, DI, output reg Q = REGSET == "SET"
);
    if (CLKMUX == "INV")
        always @(negedge CLK) Q <= DI;
    else
        always @(posedge CLK) Q <= DI;
endmodule

module ODDRX1F(input SCLK, RST, D0, D1, output Q);
    assign Q = SCLK ? D0 : D1;
endmodule

module BB(inout B, input I, T, output O);
    assign B = T ? 1'bz : I;
    assign O = B;
endmodule
