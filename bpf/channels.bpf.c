/* Lists every open pipe and socket, so that a wait on one can be followed to its other end. */
#include "channel_records.h"
#include "common.h"

enum {
    FILE_TYPE = 0170000,
    FILE_FIFO = 0010000,
    FILE_SOCKET = 0140000,
    OPEN_TO_READ = 1,
    OPEN_TO_WRITE = 2,
    FAMILY_UNIX = 1,
    FAMILY_INET = 2,
    FAMILY_INET6 = 10,
    TYPE_STREAM = 1,
    STATE_LISTEN = 10,
};

/* Keys are digests, so that no kernel address leaves the kernel. */
static __always_inline uint64_t key_of_inode(const struct inode *inode)
{
    return mix(mix(0, BPF_CORE_READ(inode, i_ino)), BPF_CORE_READ(inode, i_sb, s_dev));
}

static __always_inline void read_unix(struct channel_record *record, const struct unix_sock *own)
{
    const struct unix_sock *peer = (const void *)BPF_CORE_READ(own, peer);
    const struct file *peer_file = BPF_CORE_READ((const struct sock *)peer, sk_socket, file);
    record->peer_key = peer_file ? key_of_inode(BPF_CORE_READ(peer_file, f_inode)) : 0;
    record->bytes_sent = 255;
    record->kind = !peer                       ? END_OF_DATAGRAMS
                   : BPF_CORE_READ(own, addr)  ? END_ACCEPTED
                   : BPF_CORE_READ(peer, addr) ? END_OF_CONNECTION
                                               : END_OF_PIPE;
}

static __always_inline bool is_to_own_host(const struct sock_common *common)
{
    if (BPF_CORE_READ(common, skc_daddr) != BPF_CORE_READ(common, skc_rcv_saddr))
        return false;
    return BPF_CORE_READ(common, skc_family) == FAMILY_INET ||
           (bpf_core_field_exists(common->skc_v6_daddr) &&
            BPF_CORE_READ(common, skc_v6_daddr.in6_u.u6_addr32[3]) ==
                BPF_CORE_READ(common, skc_v6_rcv_saddr.in6_u.u6_addr32[3]));
}

/* Within one tick, the order of a request and an answer is not known. */
static __always_inline void read_silence(struct channel_record *record, const struct tcp_sock *tcp)
{
    const struct inet_connection_sock *connection = (const void *)tcp;
    const uint32_t now = bpf_jiffies64();
    const uint32_t sent = now - BPF_CORE_READ(tcp, lsndtime);
    const uint32_t received = now - BPF_CORE_READ(connection, icsk_ack.lrcvtime);
    const uint32_t latest = sent < received ? sent : received;
    record->silent_ticks = (int32_t)sent < 0 || (int32_t)received < 0 ? 0 : latest;
    record->is_unanswered =
        BPF_CORE_READ(tcp, bytes_received) && (received < sent || !BPF_CORE_READ(tcp, bytes_acked));
}

/* An IPv6 socket has these two addresses too: the mapped ones, or else a constant. */
static __always_inline void read_tcp(struct channel_record *record, const struct sock *socket)
{
    const struct sock_common *common = (const void *)socket;
    const struct tcp_sock *tcp = (const void *)socket;
    const uint64_t network = mix(0, BPF_CORE_READ(common, skc_net.net, ns.inum));
    const uint64_t port = BPF_CORE_READ(common, skc_num);
    const uint64_t peer_port = __builtin_bswap16(BPF_CORE_READ(common, skc_dport));
    const uint64_t own = port << 32 | BPF_CORE_READ(common, skc_rcv_saddr);
    const uint64_t peer = peer_port << 32 | BPF_CORE_READ(common, skc_daddr);
    const uint64_t sent = BPF_CORE_READ(tcp, bytes_acked);
    record->kind = END_OF_CONNECTION;
    record->key = mix(mix(network, own), peer);
    record->peer_key = mix(mix(network, peer), own);
    record->listener_key = mix(network, port);
    record->bytes_sent = sent - 1 < 255 ? sent - 1 : 255; /* the SYN counts as one */
    record->bytes = sent + BPF_CORE_READ(tcp, bytes_received);
    record->server_key = is_to_own_host(common) ? mix(network, peer_port) : 0;
    read_silence(record, tcp);
}

static __always_inline void read_socket(struct channel_record *record, const struct file *file)
{
    const struct socket *socket = BPF_CORE_READ(file, private_data);
    const struct sock *inner = BPF_CORE_READ(socket, sk);
    const struct sock_common *common = (const void *)inner;
    const uint16_t family = BPF_CORE_READ(common, skc_family);
    record->kind = END_OF_DATAGRAMS;
    if (family == FAMILY_UNIX && bpf_core_type_exists(struct unix_sock))
        read_unix(record, (const void *)inner);
    if ((family == FAMILY_INET || family == FAMILY_INET6) &&
        BPF_CORE_READ(socket, type) == TYPE_STREAM)
        read_tcp(record, inner);
    if (BPF_CORE_READ(common, skc_state) == STATE_LISTEN) {
        record->kind = END_LISTENING;
        record->key = record->listener_key;
    }
}

SEC("iter/task_file")
int list_channels(struct bpf_iter__task_file *context)
{
    const struct task_struct *task = context->task;
    const struct file *file = context->file;
    if (!task || !file)
        return 0;
    const struct inode *inode = BPF_CORE_READ(file, f_inode);
    const uint32_t type = BPF_CORE_READ(inode, i_mode) & FILE_TYPE;
    const uint32_t pid = type == FILE_FIFO || type == FILE_SOCKET ? visible_pid(task) : 0;
    if (!pid)
        return 0;
    const uint32_t mode = BPF_CORE_READ(file, f_mode);
    struct channel_record record = {
        .header = header_of(RECORD_CHANNEL, sizeof(record), pid),
        .fd = context->fd,
        .can_read = !!(mode & OPEN_TO_READ),
        .can_write = !!(mode & OPEN_TO_WRITE),
        .key = key_of_inode(inode),
    };
    if (type == FILE_SOCKET)
        read_socket(&record, file);
    else
        record.peer_key = record.key;
    bpf_seq_write(context->meta->seq, &record, sizeof(record));
    return 0;
}
