import EarshotCrypto
import EarshotDiscovery
import EarshotModels
import Glibc

@main
enum Earshot {
  static let program: Program = Program(
    name: "earshot", version: earshotVersion,
    summary: "Earshot lets nearby computers exchange messages, files and live streams",
    examples: [
      "earshot                        # run the gateway, on each computer",
      "earshot peers                  # see who is nearby",
      "earshot send laptop photos/    # invite laptop, and send it a folder",
      "earshot accept 482 913         # on laptop: accept, by the code that is shown",
      "earshot chat laptop",
      "earshot group 7b --joining ask # host a group, for others to 'earshot join 7b'",
      "earshot receive                # show a QR code, for a phone to send files",
    ],
    defaultCommand: ServeCommand.command,
    groups: [
      .init(
        title: "Running",
        commands: [ServeCommand.command, DemoCommand.command, RelayCommand.command]),
      .init(
        title: "Sending",
        commands: [
          SendCommand.command, SayCommand.command, ChatCommand.command, PipeCommand.command,
        ]),
      .init(title: "Phones", commands: GuestCommands.all),
      .init(title: "Peers", commands: PeerCommands.all),
      .init(title: "Invitations", commands: InvitationCommands.all),
      .init(title: "Sessions", commands: SessionCommands.all),
      .init(title: "History", commands: HistoryCommands.all),
      .init(title: "Groups", commands: GroupCommands.all),
      .init(title: "Transfers", commands: TransferCommands.all),
      .init(title: "Apps", commands: [AppsCommand.command]),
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
  ) { _ in await runDiscoveryChild() }

  static func main() async {
    prepareCryptography()
    exit(await program.run(Word.arguments, in: Environment()).rawValue)
  }
}
