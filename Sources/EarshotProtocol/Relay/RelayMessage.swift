import EarshotEncoding
import EarshotModels
import EarshotSystem

/// The names and sizes on which gateways and relays agree. docs/protocol-relay.md has the rest.
package enum RelayProtocol {
  // These only tell the four kinds of `Identifier` below apart.
  package enum Room {}
  package enum Slot {}
  package enum Pass {}
  package enum Ticket {}

  package static let passHeader = "Earshot-Pass"

  /// The largest message that a gateway may send to its room.
  package static let messageBytes = 8 * 1024
  /// The largest message that a relay may send about a room, which is a welcome to a full one.
  package static let welcomeBytes = 32 * 1024
  package static let tunnelMessageBytes = 1024 * 1024
  package static let largestRoom = 1024
  /// How fast a gateway may send messages to its room.
  package static let messageRate = Rate(perSecond: 200, burst: 2048)
}

/// Derived from the secret of a relay link, which it does not give away.
package typealias RoomID = Identifier<RelayProtocol.Room>
/// One connection to a room. The relay draws it at random.
package typealias SlotID = Identifier<RelayProtocol.Slot>
/// Known only to a slot's owner, so that nobody else can call in its name.
package typealias PassID = Identifier<RelayProtocol.Pass>
/// Lets a gateway that is called attach to the caller's tunnel, once.
package typealias TicketID = Identifier<RelayProtocol.Ticket>

/// A message between a gateway and its relay. Each is one WebSocket message.
package enum RelayMessage: Equatable, BinaryCodable {
  /// The relay's first message: the gateway's own slot, and those that were there before it.
  case welcome(SlotID, PassID, others: [SlotID])
  case joined(SlotID)
  case left(SlotID)
  /// An encrypted `Note`. A gateway names the recipient's slot, and the relay the sender's.
  case note(SlotID, sealed: [UInt8])
  /// Another slot has asked for a tunnel, and waits for this gateway to connect with the ticket.
  case call(from: SlotID, TicketID)
  /// Asks the gateway to find out whether new connections to the room still reach this relay.
  case check
  /// The answer to `check` if new connections reach another relay.
  case moved
  /// From a later version, and skipped.
  case unknown(type: UInt8)

  package init(from reader: inout BinaryReader) throws(FormatError) {
    switch try reader.read(UInt8.self) {
    case 1: self = .welcome(try reader.read(), try reader.read(), others: try reader.read())
    case 2: self = .joined(try reader.read())
    case 3: self = .left(try reader.read())
    case 4: self = .note(try reader.read(), sealed: try reader.read())
    case 5: self = .call(from: try reader.read(), try reader.read())
    case 6: self = .check
    case 7: self = .moved
    case let type: self = .unknown(type: type)
    }
  }

  package func write(to writer: inout BinaryWriter) {
    switch self {
    case .welcome(let slot, let pass, let others): writer.write(UInt8(1), slot, pass, others)
    case .joined(let slot): writer.write(UInt8(2), slot)
    case .left(let slot): writer.write(UInt8(3), slot)
    case .note(let slot, let sealed): writer.write(UInt8(4), slot, sealed)
    case .call(let slot, let ticket): writer.write(UInt8(5), slot, ticket)
    case .check: writer.write(UInt8(6))
    case .moved: writer.write(UInt8(7))
    case .unknown(let type): writer.write(type)
    }
  }
}
