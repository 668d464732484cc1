import Foundation
import TestSupport
import Testing

/// The `earshot` command on a gateway's own host, driving that gateway.
extension TestGateway {
  var commandEnvironment: [String: String] { ["EARSHOT_DATA_DIR": dataFolder] }

  /// Whatever its exit code.
  func attempt(_ words: String..., input: Data = Data(), environment: [String: String] = [:])
    async throws -> TestProcess.Outcome
  {
    try await host.attempt(
      [Programs.earshot] + words, environment: commandEnvironment.merging(environment) { $1 },
      input: input)
  }

  /// Throws unless it succeeds.
  @discardableResult
  func command(
    _ words: String..., input: Data = Data(), at caller: SourceLocation = #_sourceLocation
  )
    async throws -> TestProcess.Outcome
  {
    try await host.run(
      [Programs.earshot] + words, environment: commandEnvironment, input: input, at: caller)
  }

  func launchCommand(_ words: String..., input: Data = Data()) async throws -> TestProcess {
    try await host.launch([Programs.earshot] + words, environment: commandEnvironment, input: input)
  }

  /// Runs a script in the host's home folder, whatever its exit code. `earshot` is the command.
  func attempt(script: String) async throws -> TestProcess.Outcome {
    try await host.attempt(
      TestHost.bash("earshot() { '\(Programs.earshot)' \"$@\"; }\n" + script),
      environment: commandEnvironment)
  }

  func pendingInvitation() async throws -> DynamicJSON {
    try await eventually("\(name) is invited") {
      try await list("/invitations?state=pending").first
    }
  }

  /// Renames `other`, and waits until this gateway knows.
  func see(_ other: TestGateway, renamed name: String) async throws {
    try await other.patch("/self", ["name": name])
    try await wait(for: "/peers/\(other.id)") { $0.name == name }
  }
}

/// A shell in a real terminal, with `earshot` on its path.
struct TestTerminal {
  private let host: TestHost

  init(
    beside gateway: TestGateway, shell: String = "bash --norc", environment: [String: String] = [:],
    columns: Int = 100, rows: Int = 40
  ) async throws {
    host = gateway.host
    try await host.shell("mkdir bin; ln -s '\(Programs.earshot)' bin/earshot")
    // In the foreground, the server ends with the test.
    try await host.launch(
      TestHost.bash("PATH=$PWD/bin:$PATH exec tmux -u -S tmux -f /dev/null -D"),
      environment: gateway.commandEnvironment.merging(environment) { $1 })
    _ = try await eventually("tmux answers") { () -> String? in try await tmux("show-options", "-s")
    }
    try await host.shell(
      "PATH=$PWD/bin:$PATH tmux -u -N -S tmux new-session -d -x \(columns) -y \(rows) "
        + "env 'PS1=ready$ ' \(shell)"
    )
    try await see("ready$")
  }

  func type(_ text: String) async throws { try await tmux("send-keys", "-l", "--", text) }

  /// Keys by tmux's names, such as `Enter` and `C-c`.
  func press(_ keys: String...) async throws {
    for key in keys { try await tmux("send-keys", key) }
  }

  func enter(_ line: String) async throws {
    try await type(line)
    try await press("Enter")
  }

  func paste(_ text: String) async throws {
    try await tmux("set-buffer", text)
    try await tmux("paste-buffer", "-p")
  }

  /// Waits until the screen holds `text`, and returns all of it.
  @discardableResult
  func see(_ text: String, at caller: SourceLocation = #_sourceLocation) async throws -> String {
    var screen = ""
    return try await eventually("“\(text)” shows in\n\(screen)\n", at: caller) { () -> String? in
      screen = try await tmux("capture-pane", "-p", "-J")
      return screen.contains(text) ? screen : nil
    }
  }

  /// The screen, with the escapes that colour it.
  func styledScreen() async throws -> String { try await tmux("capture-pane", "-p", "-e") }

  func hasColour() async throws -> Bool { try await styledScreen().contains("\u{1B}[") }

  @discardableResult
  private func tmux(_ words: String...) async throws -> String {
    try await host.run(["tmux", "-u", "-N", "-S", "tmux"] + words).output
  }
}
