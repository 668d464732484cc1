import EarshotDiscovery
import EarshotModels
import Glibc

@main
enum Earshot {
  static let program = Program(
    name: "earshot", version: earshotVersion,
    summary: "Earshot lets nearby computers exchange messages, files and live streams",
    standardCommand: ServeCommand.command,
    commands: [ServeCommand.command, RelayCommand.command, discoveryChild])

  private static let discoveryChild = Command(
    name: "discovery-child", summary: "Speak multicast DNS for the gateway that started it",
    isHidden: true
  ) { _ in runDiscoveryChild() }

  static func main() async {
    exit(await program.run(Array(CommandLine.arguments.dropFirst()), in: Environment()))
  }
}
