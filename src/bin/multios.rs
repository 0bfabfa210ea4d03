fn main() -> std::process::ExitCode {
    multios::cli::multios()
}
