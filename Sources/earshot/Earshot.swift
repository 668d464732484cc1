import EarshotDiscovery
import EarshotIO
import EarshotModels
import Glibc

@main
enum Earshot {
  static let program: Program = Program(
    name: "earshot", version: earshotVersion,
    summary: "Earshot lets nearby computers exchange messages, files and live streams",
    standardCommand: ServeCommand.command,
    topics: [
      .init(
        title: "Running",
        commands: [ServeCommand.command, DemoCommand.command, RelayCommand.command]),
      .init(
        title: "Sending",
        commands: [
          SendCommand.command, MessageCommands.say, ChatCommand.command, PipeCommand.command,
        ]),
      .init(title: "Peers", commands: PeerCommands.all),
      .init(title: "Invitations", commands: InvitationCommands.all),
      .init(title: "Sessions", commands: SessionCommands.all + [MessageCommands.history]),
      .init(title: "Transfers", commands: TransferCommands.all),
      .init(
        title: "The gateway",
        commands: GatewayCommands.all + [SettingsCommand.command, EventsCommand.command]),
      .init(title: "For the shell", commands: [CompletionCommands.completions, manual]),
    ],
    hiddenCommands: [discoveryChild, CompletionCommands.complete])

  private static let manual: Command = Command(
    name: "manual", summary: "Print the manual page", examples: ["earshot manual | man -l -"]
  ) { _ in try Console.output.write(ManualPage(program: program).text) }

  private static let discoveryChild = Command(
    name: "discovery-child", summary: "Speak multicast DNS for the gateway that started it"
  ) { _ in runDiscoveryChild() }

  static func main() async {
    prepareCryptography()
    exit(await program.run(Array(CommandLine.arguments.dropFirst()), in: Environment()).rawValue)
  }
}
