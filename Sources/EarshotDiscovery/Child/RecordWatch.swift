internal import CAvahi

/// Keeps asking for the records of one name and kind, and holds the present answers.
final class RecordWatch {
  private let server: AvahiServer
  private let limit: Int
  private let changed: () -> Void
  private var browser: OpaquePointer?
  private var arrivals: [Answer: Int] = [:]
  private var lastArrival = 0

  /// Nil if `name` is not one that can be asked for. `changed` runs inside Avahi's callback.
  init?(
    _ kind: RecordKind, named name: String, on server: AvahiServer, limit: Int = 128,
    changed: @escaping () -> Void
  ) {
    self.server = server
    self.limit = limit
    self.changed = changed
    guard let key = avahi_key_new(name, UInt16(AVAHI_DNS_CLASS_IN), kind.rawValue) else {
      return nil
    }
    defer { avahi_key_unref(key) }
    // In two steps, so that a name that Avahi refuses is never started.
    browser = avahi_s_record_browser_prepare(
      server.pointer, AvahiIfIndex(AVAHI_IF_UNSPEC), AvahiProtocol(AVAHI_PROTO_UNSPEC), key,
      AvahiLookupFlags(0),
      { _, interface, family, event, record, _, context in
        guard let context, let record, let interface = UInt32(exactly: interface),
          let content = Record.Content(record.pointee, interface: interface)
        else { return }
        let answer = Answer(
          content: content, interface: interface, isOverIPv6: family == AVAHI_PROTO_INET6)
        Unmanaged<RecordWatch>.fromOpaque(context).takeUnretainedValue().note(answer, event)
      }, Unmanaged.passUnretained(self).toOpaque())
    guard let browser else { return nil }
    avahi_s_record_browser_start_query(browser)
  }

  deinit { if let browser { avahi_s_record_browser_free(browser) } }

  /// The newest first.
  var answers: [Answer] { arrivals.sorted { $0.value > $1.value }.map(\.key) }

  private func note(_ answer: Answer, _ event: AvahiBrowserEvent) {
    if event == AVAHI_BROWSER_REMOVE {
      arrivals[answer] = nil
    } else if event == AVAHI_BROWSER_NEW, arrivals.count < limit {
      lastArrival += 1
      arrivals[answer] = lastArrival
    }
    changed()
  }
}
