import EarshotModels

/// A point in time. The state machines are given it, and never read a clock.
package typealias Instant = ContinuousClock.Instant

/// What a link is for. Each pair of peers has one control link, and one more for each bulk job.
package enum LinkPurpose: UInt8, WireValue {
  case control = 1
  case transfer = 2
  case stream = 3
}

/// The first frame on every link: from the dialler, and then in answer.
package struct Hello: Frame {
  package static let type: UInt8 = 1
  /// Additions keep the version, since unknown frames and trailing fields are skipped.
  package static let currentVersion: UInt16 = 1
  package static let sizeLimit = 4096

  package var version = currentVersion
  package let purpose: LinkPurpose
  package let service: ServiceType
  /// Random for each run of the process, so that a restart can be told from a second link.
  package let instance: UInt64
  /// Where the sender listens, for TCP and UDP.
  package let port: UInt16
  package let profile: Profile
  /// The number of the `CallBack` that this link answers.
  package var callBack: UInt64?

  package init(
    purpose: LinkPurpose, service: ServiceType, instance: UInt64, port: UInt16, profile: Profile
  ) {
    self.purpose = purpose
    self.service = service
    self.instance = instance
    self.port = port
    self.profile = profile
  }

  package init(from reader: inout WireReader) throws(WireError) {
    let version: UInt16 = try reader.read()
    guard version == Self.currentVersion else {
      throw WireError(
        "one side speaks protocol version \(version) and the other \(Self.currentVersion)")
    }
    try self.init(
      purpose: reader.read(), service: reader.read(), instance: reader.read(), port: reader.read(),
      profile: reader.read())
    callBack = try reader.read()
  }

  package func write(to writer: inout WireWriter) {
    writer.write(version, purpose, service, instance, port, profile, callBack)
  }
}

/// The last frame on a link, with the reason. In place of a hello, it is a refusal.
package struct Goodbye: Frame {
  package static let type: UInt8 = 2

  package let cause: Failure

  package init(_ cause: Failure) { self.cause = cause }
  package init(from reader: inout WireReader) throws(WireError) { cause = try reader.read() }
  package func write(to writer: inout WireWriter) { writer.write(cause) }
}

/// From the peer with the lower ID: this link is the control link from now on.
package struct Select: Frame {
  package static let type: UInt8 = 3

  /// Counts up within one run of the sender, since two links may overtake each other.
  package let generation: UInt64

  package init(generation: UInt64) { self.generation = generation }
  package init(from reader: inout WireReader) throws(WireError) { generation = try reader.read() }
  package func write(to writer: inout WireWriter) { writer.write(generation) }
}

package struct Ping: Frame {
  package static let type: UInt8 = 4

  package let number: UInt64

  package init(number: UInt64) { self.number = number }
  package init(from reader: inout WireReader) throws(WireError) { number = try reader.read() }
  package func write(to writer: inout WireWriter) { writer.write(number) }
}

package struct Pong: Frame {
  package static let type: UInt8 = 5

  package let number: UInt64
  /// Whether the sender has lately had datagrams from the receiver.
  package let hearsDatagrams: Bool

  package init(number: UInt64, hearsDatagrams: Bool) {
    self.number = number
    self.hearsDatagrams = hearsDatagrams
  }

  package init(from reader: inout WireReader) throws(WireError) {
    try self.init(number: reader.read(), hearsDatagrams: reader.read())
  }

  package func write(to writer: inout WireWriter) { writer.write(number, hearsDatagrams) }
}

/// What a gateway says of itself: in its hello, and again whenever that changes.
package struct Profile: Frame, Equatable {
  package static let type: UInt8 = 6

  package var name: DisplayName
  package var info: DiscoveryInfo
  package var isAdvertising: Bool
  /// The sender was given the receiver's address by hand, and the link stands in for discovery.
  package var isIntroduction: Bool

  package init(
    name: DisplayName, info: DiscoveryInfo, isAdvertising: Bool, isIntroduction: Bool = false
  ) {
    self.name = name
    self.info = info
    self.isAdvertising = isAdvertising
    self.isIntroduction = isIntroduction
  }

  package init(from reader: inout WireReader) throws(WireError) {
    try self.init(
      name: reader.read(), info: reader.read(), isAdvertising: reader.read(),
      isIntroduction: reader.read())
  }

  package func write(to writer: inout WireWriter) {
    writer.write(name, info, isAdvertising, isIntroduction)
  }
}

/// Asks the peer that dialled the control link for a bulk link, as only it is known to get through.
package struct CallBack: Frame {
  package static let type: UInt8 = 7

  package let number: UInt64
  package let purpose: LinkPurpose

  package init(number: UInt64, purpose: LinkPurpose) {
    self.number = number
    self.purpose = purpose
  }

  package init(from reader: inout WireReader) throws(WireError) {
    try self.init(number: reader.read(), purpose: reader.read())
  }

  package func write(to writer: inout WireWriter) { writer.write(number, purpose) }
}
