//! The `acp-gate` program.

fn main() -> std::process::ExitCode {
    acp_gate::main()
}
