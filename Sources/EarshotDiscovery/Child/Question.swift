internal import CAvahi

/// Keeps asking for the records of one name and kind, for as long as it lives.
final class Question {
  private let server: AvahiServer
  private let heard: (Answer, _ isPresent: Bool) -> Void
  private var browser: OpaquePointer?

  /// Nil if `name` cannot be asked for. `heard` runs inside Avahi's callback, and must not call it.
  init?(
    _ kind: RecordKind, named name: String, on server: AvahiServer,
    heard: @escaping (Answer, _ isPresent: Bool) -> Void
  ) {
    self.server = server
    self.heard = heard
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
        Unmanaged<Question>.fromOpaque(context).takeUnretainedValue()
          .heard(answer, event == AVAHI_BROWSER_NEW)
      }, Unmanaged.passUnretained(self).toOpaque())
    guard let browser else { return nil }
    avahi_s_record_browser_start_query(browser)
  }

  deinit { if let browser { avahi_s_record_browser_free(browser) } }
}
