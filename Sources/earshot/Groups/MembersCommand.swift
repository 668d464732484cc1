import EarshotClient
import EarshotModels

enum MembersCommand {
  static let command = Command.client(
    "members", "List a group's members, and who reaches whom",
    details: [
      "ROUTE is the path from this gateway. LINKED WITH is whom that member reaches directly."
    ], examples: ["earshot members survey"], operands: [GroupCommands.group]
  ) { cli in
    let group = try await cli.gateway.openGroup(named: cli[GroupCommands.group])
    guard !cli.wantsJSON else { return try cli.show(Page(items: group.members), as: []) }
    let own = try await cli.gateway.settings()
    let names = try await NameCache(cli.gateway, of: group.members.flatMap { [$0.id] + $0.via })
    let everyone = [own.id] + group.members.map(\.id)
    func label(_ name: DisplayName, _ id: PeerID) -> [Line] {
      ["\(name, .bold)\(id == group.host ? " (host)" : "")", "\(id.short)"]
    }
    func links(of id: PeerID, _ neighbours: [PeerID]) -> Line {
      "\(describe(neighbours, among: everyone.filter { $0 != id }, naming: names))"
    }
    let direct = group.members.filter { $0.route == .direct }.map(\.id)
    let ownRow =
      label(own.name, own.id) + ["\("this gateway", .dim)", "", links(of: own.id, direct)]
    let addressed = Set(group.audience.map(\.id))
    let rows = group.members.sorted { $0.name.text.normalizedName < $1.name.text.normalizedName }
      .map { member -> [Line] in
        let isHere = member.state == .connected
        // No link is needed with a member that cannot be addressed, so it may well be there.
        let absence = member.blocked ? "blocked" : addressed.contains(member.id) ? "away" : ""
        let route = routeName(member.route, via: member.via, naming: names)
        return label(member.name, member.id) + [
          isHere ? Line(state: member.state) : "\(absence, .dim)", "\(route ?? "")",
          links(of: member.id, isHere ? member.neighbours : []),
        ]
      }
    try Console.output.show(
      TextTable.lines(headers: ["NAME", "ID", "STATE", "ROUTE", "LINKED WITH"], [ownRow] + rows))
    guard group.isHostedHere, !group.members.isEmpty else { return }
    let close = NextStep(
      "rules \(group.shellArgument) --joining invited", "let no more ask to join")
    cli.suggest(
      [
        NextStep("send \(group.shellArgument) FILE", "hand out a file"),
        NextStep("remove MEMBER", "remove one"),
      ] + (group.joining == .invited ? [] : [close]))
  }

  /// Names the neighbours, or in a large group the few that are not.
  private static func describe(
    _ neighbours: [PeerID], among others: [PeerID], naming names: NameCache
  )
    -> String
  {
    let linked = others.filter(neighbours.contains).map { names[$0] }.sorted()
    let missing = others.filter { !neighbours.contains($0) }.map { names[$0] }.sorted()
    guard linked.count > 3, missing.count < linked.count else {
      return linked.joined(separator: ", ")
    }
    return missing.isEmpty ? "all" : "all but \(missing.joined(separator: ", "))"
  }
}
