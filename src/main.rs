//! The `hpasim` command.

fn main() -> std::process::ExitCode {
    hpasim::command_line()
}
