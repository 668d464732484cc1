import EarshotIO
import EarshotProtocol

/// Counts WebSockets, in all and for each client address, and turns away those over a limit.
@Network
final class Admission {
  /// The right to one WebSocket. It returns by itself, as a client may leave at any step.
  final class Seat: Sendable {
    private let release: @Network () -> Void
    fileprivate let number: Int

    fileprivate init(number: Int, release: @escaping @Network () -> Void) {
      self.number = number
      self.release = release
    }

    deinit { Network.post(release) }
  }

  private struct Client {
    var connections = 0
    var joins: Allowance
  }

  private struct Occupant {
    weak var socket: WebSocket?
  }

  private let limits: RelayOptions.Limits
  private var clients: [ClientAddress: Client] = [:]
  private var seats: [Int: Occupant] = [:]
  private var lastNumber = 0
  private var sizeAfterSweep = 0
  private var isStopping = false
  private let emptied = Waiters<Bool>()

  nonisolated init(limits: RelayOptions.Limits) { self.limits = limits }

  var connectionCount: Int { seats.count }

  func admit(_ address: ClientAddress, joining: Bool) throws(Refusal) -> Seat {
    guard seats.count < limits.connections else { throw .tooManyConnections }
    var client = clients[address] ?? Client(joins: Allowance(limits.joinsPerAddress))
    guard client.connections < limits.connectionsPerAddress else { throw .tooManyFromAddress }
    guard !joining || client.joins.take(at: .now) else { throw .tooManyJoins }
    client.connections += 1
    clients[address] = client
    forgetQuietClients()
    lastNumber += 1
    seats[lastNumber] = Occupant()
    return Seat(number: lastNumber) { [lastNumber] in self.release(lastNumber, of: address) }
  }

  func occupy(_ seat: Seat, with socket: WebSocket) {
    seats[seat.number] = Occupant(socket: socket)
    if isStopping { socket.abort() }
  }

  func sendEveryoneAway() async {
    isStopping = true
    for seat in seats.values { seat.socket?.beginClosing(.goingAway("The relay is stopping")) }
    await emptied.wait(for: true, atMost: .milliseconds(500)) { seats.isEmpty }
    for seat in seats.values { seat.socket?.abort() }
  }

  private func release(_ number: Int, of address: ClientAddress) {
    seats[number] = nil
    clients[address]?.connections -= 1
    if seats.isEmpty { emptied.wake(true) }
  }

  /// Sweeping each time that the table has doubled costs a constant amount for each client.
  private func forgetQuietClients() {
    guard clients.count > 2 * sizeAfterSweep else { return }
    let now = ContinuousClock.now
    clients = clients.filter { $0.value.connections > 0 || !$0.value.joins.isFull(at: now) }
    sizeAfterSweep = clients.count
  }
}
